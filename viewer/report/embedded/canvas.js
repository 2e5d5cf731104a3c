// One SVG in a frame, with pan, zoom and a chosen node. Sizes are CSS pixels.
'use strict';

const READABLE_SCALE = 0.5;
const SCALE_LIMITS = [0.02, 8];
const MARGIN = 8;
const CLICK_SLACK = 4;

/** @param {Element} node @returns {string} its tooltip, or else its label */
function nodeText(node) {
  return node.querySelector('a')?.getAttribute('xlink:title') ?? node.textContent.trim();
}

/** @param {string} source @returns {Element} */
function parsePicture(source) {
  const svg = new DOMParser().parseFromString(source, 'image/svg+xml').documentElement;
  // Graphviz puts its own numbering there, which a browser would show as tooltips.
  for (const title of svg.querySelectorAll('g > title')) title.remove();
  return svg;
}

class Canvas {
  /** @param {HTMLElement} frame @param {(node: Element | null) => void} onChoice */
  constructor(frame, onChoice) {
    Object.assign(this, {frame, onChoice, svg: null, x: 0, y: 0, scale: 1, moved: false});
    frame.addEventListener('pointerdown', (event) => this.drag(event));
    frame.addEventListener('wheel', (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.006 : 0.002)), event);
    }, {passive: false});
    frame.addEventListener('dblclick', (event) => this.zoom(2, event));
    new ResizeObserver(() => this.moved || this.open()).observe(frame);
  }

  /** @param {Element} content an SVG, or a note in place of one
   * @param {string} [focus] the op that the first view must show */
  show(content, focus) {
    this.frame.replaceChildren(content);
    this.focus = focus && this.nodes().find((node) => nodeText(node).startsWith(`${focus} `));
    this.svg = content instanceof SVGSVGElement ? content : null;
    this.choose(null);
    this.open();
  }

  /** @returns {Element[]} */
  nodes() {
    return [...this.frame.querySelectorAll('.node')];
  }

  /** @param {number} x @param {number} y @param {number} scale */
  place(x, y, scale) {
    Object.assign(this, {x, y, scale, moved: true});
    if (this.svg) this.svg.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  /** @param {number} least the smallest scale to use; what then does not fit starts at its corner */
  fit(least = 0) {
    if (!this.svg) return;
    const [width, height] = [this.svg.width.baseVal.value, this.svg.height.baseVal.value];
    const {clientWidth, clientHeight} = this.frame;
    const scale = Math.max(least, SCALE_LIMITS[0], Math.min(
        1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height));
    this.place(Math.max(MARGIN, (clientWidth - width * scale) / 2),
               Math.max(MARGIN, (clientHeight - height * scale) / 2), scale);
  }

  /** The first view: as much of the picture as can still be read. */
  open() {
    this.fit(READABLE_SCALE);
    if (this.focus && !this.shows(this.focus)) this.centre(this.focus);
    this.moved = false;
  }

  /** @param {number} factor @param {MouseEvent} [pointer] the point that stays; else the middle */
  zoom(factor, pointer) {
    const box = this.frame.getBoundingClientRect();
    const x = pointer ? pointer.clientX - box.left : box.width / 2;
    const y = pointer ? pointer.clientY - box.top : box.height / 2;
    const scale = Math.min(SCALE_LIMITS[1], Math.max(SCALE_LIMITS[0], this.scale * factor));
    const ratio = scale / this.scale;
    this.place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** @param {PointerEvent} start */
  drag(start) {
    if (start.button !== 0) return;
    const {x, y, frame} = this;
    let dragged = false;
    frame.setPointerCapture(start.pointerId);
    frame.onpointermove = (event) => {
      const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
      dragged ||= Math.hypot(dx, dy) > CLICK_SLACK;
      if (dragged) this.place(x + dx, y + dy, this.scale);
    };
    frame.onpointerup = frame.onpointercancel = () => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      if (!dragged) this.choose(start.target.closest('.node'));
    };
  }

  /** @param {Element | null} node */
  choose(node) {
    this.frame.querySelector('.chosen')?.classList.remove('chosen');
    node?.classList.add('chosen');
    this.onChoice(node);
  }

  /** Chooses a node, and brings it to the middle at a size that can be read.
   * @param {Element} node */
  reveal(node) {
    this.place(this.x, this.y, Math.max(this.scale, 1.7 * READABLE_SCALE));
    this.centre(node);
    this.choose(node);
  }

  /** @param {Element} node */
  centre(node) {
    const [box, frame] = [node.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    this.place(this.x + (frame.left + frame.right - box.left - box.right) / 2,
               this.y + (frame.top + frame.bottom - box.top - box.bottom) / 2, this.scale);
  }

  /** @param {Element} node @returns {boolean} whether all of it is inside the frame */
  shows(node) {
    const [box, frame] = [node.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    return box.left >= frame.left && box.right <= frame.right && box.top >= frame.top &&
        box.bottom <= frame.bottom;
  }
}
