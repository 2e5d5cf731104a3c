// Shows the JSON that content.c wrote. Text from the dump only ever becomes text nodes.
'use strict';

/** @typedef {[style: string, text: string]} Line */
/** @typedef {{name: string, svg?: string, missing?: string, texts?: string[]}} Picture */
/** @typedef {{title: string, rule: ?string, count: number, lines: Line[], index?: string[]}} Group */
/** @typedef {{name: string, verdict: string, pictures: Picture[], groups?: Group[]}} Pass */

const SIGNS = {ok: '\u2713', fault: '\u2717', undecided: '?'};
const WORST_FIRST = ['fault', 'undecided', 'ok'];
const OP_LABEL = /!(?:\w+:)?\d+/;

/** @param {string} id @returns {HTMLElement} */
const part = (id) => document.getElementById(id);
const report = JSON.parse(part('content').textContent);
const allPasses = report.functions.flatMap((owner, f) => owner.passes.map(
    (pass, p) => Object.assign(pass, {owner, link: `#${f}.${p}`})));
const firstFault = allPasses.find((pass) => pass.first_fault);
const worstRanges = WORST_FIRST.map(
    (verdict) => allPasses.find((pass) => pass.ranges?.verdict === verdict)).find(Boolean);
const state = {pass: null, picture: null, query: null, hit: -1};
const canvas = new Canvas(part('canvas'), (node) => {
  part('detail').hidden = !node;
  part('detail').replaceChildren(...marked(node ? nodeText(node) : ''));
});

/** @param {string} tag @param {string} classes @param {...(Node | string | null)} children */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children.filter(Boolean));
  return made;
}

/** @param {number} count @returns {string} */
const number = (count) => count.toLocaleString('en');
/** @param {number} count @param {string} one @param {string} many @returns {string} */
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
/** @param {Pass} pass @returns {string} */
const titleOf = (pass) => 'index' in pass ? `${pass.index} ${pass.name}` : pass.name;
/** @param {Pass} pass @returns {boolean} */
const isDull = (pass) => Boolean(pass.idle) && pass.verdict !== 'fault' && !pass.warnings;

// Search

/** A number is an op's, so it matches only whole, and in any leaf.
 * @param {string} text @returns {?RegExp} */
function parseQuery(text) {
  if (/^!?\d+$/.test(text)) return new RegExp(`!(?:\\w+:)?${text.replace('!', '')}(?!\\d)`);
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return text ? new RegExp(literal + (/:\d+$/.test(text) ? '(?!\\d)' : ''), 'i') : null;
}

/** Pictures put a word joiner after each ampersand.
 * @param {?string} text @returns {boolean} */
const matches = (text) => Boolean(text) && state.query.test(text.replaceAll('\u2060', ''));
/** @param {Line[]} [lines] @returns {boolean} */
const linesMatch = (lines) => Boolean(lines?.some(([, text]) => matches(text)));
/** @param {Element} node @returns {string} */
const searchText = (node) => `${nodeText(node)}\n${node.textContent}`;

/** @param {Group} group @returns {boolean} */
function groupMatches(group) {
  return [group.title, group.rule].some(matches) || linesMatch(group.lines) ||
      Boolean(group.index?.some(matches));
}

/** @param {Picture} picture @returns {boolean} */
function pictureMatches(picture) {
  if (!picture.svg) return false;
  picture.texts ??= [...parsePicture(picture.svg).querySelectorAll('.node')].map(searchText);
  return picture.texts.some(matches);
}

/** A pass is found by what it did, not by the ops that its pictures show beside that.
 * @param {Pass} pass @returns {boolean} */
function passMatches(pass) {
  return [pass.name, pass.summary].some(matches) ||
      [pass.findings, pass.remarks, pass.arguments, pass.ranges?.lines].some(linesMatch) ||
      (pass.groups ? pass.groups.some(groupMatches) : pass.pictures.some(pictureMatches));
}

/** @param {string} text @returns {(Node | string)[]} the text, with the query's matches marked */
function marked(text) {
  if (!state.query) return [text];
  return text.split(new RegExp(`(${state.query.source})`, 'i'))
      .map((piece, i) => i % 2 ? element('mark', '', piece) : piece);
}

function search() {
  state.query = parseQuery(part('search').value.trim());
  for (const pass of allPasses) pass.found = Boolean(state.query) && passMatches(pass);
  renderNavigation();
  renderText();
  markHits();
}

function markHits() {
  const hits = canvas.nodes().filter(
      (node) => node.classList.toggle('hit', Boolean(state.query) && matches(searchText(node))));
  part('canvas').classList.toggle('has-hits', hits.length > 0);
  state.hit = -1;
  state.pass.pictures.forEach((picture, i) => part('tabs').children[i].classList.toggle(
      'hit', Boolean(state.query) && pictureMatches(picture)));
  const passes = allPasses.filter((pass) => pass.found).length;
  const cut = allPasses.some((pass) => pass.groups?.some((group) => group.index_cut) ||
                                       pass.group_count > pass.groups?.length);
  part('found').textContent = !state.query ? '' :
      `${counted(passes, 'pass', 'passes')}, ${number(hits.length)} in this picture` +
      (cut ? ' (not every op is indexed)' : '');
}

/** Steps through the picture's matches, and on through the passes that have some.
 * @param {number} direction 1 or -1 */
function nextHit(direction) {
  let hits = part('canvas').querySelectorAll('.hit');
  let next = state.hit < 0 && direction < 0 ? -1 : state.hit + direction;
  if (!hits[next]) {
    const here = allPasses.indexOf(state.pass);
    const others = [...allPasses.slice(here + 1), ...allPasses.slice(0, here)];
    if (direction < 0) others.reverse();
    const pass = others.find((other) => other.found);
    if (pass) go(pass);
    hits = part('canvas').querySelectorAll('.hit');
    next = direction < 0 ? hits.length - 1 : 0;
  }
  if (!hits[next]) return;
  state.hit = next;
  canvas.reveal(hits[next]);
}

// The header, the plot and the list

function renderHeader() {
  const count = (verdict) => allPasses.filter(
      (pass) => pass.verdict === verdict && ('summary' in pass || verdict !== 'ok')).length;
  const undecided = allPasses.find((pass) => pass.verdict === 'undecided');
  const warnings = allPasses.reduce((sum, pass) => sum + pass.warnings, 0);
  document.title = `${report.verdict}: ${report.dump} \u2013 passloupe`;
  part('brand').title = `version ${report.version}`;
  part('dump').textContent = part('dump').title = report.dump;
  part('tally').textContent = `${counted(count('ok'), 'pass', 'passes')} ok, ` +
      `${count('fault')} at fault, ${count('undecided')} undecided` +
      (warnings ? `; ${counted(warnings, 'warning')}` : '');
  part('verdict').className = report.verdict;
  part('verdict').textContent =
      `${SIGNS[report.verdict]} ${firstFault ? `first fault: ${titleOf(firstFault)}` : report.verdict}`;
  part('verdict').onclick = () => go(firstFault ?? undecided);
  if (!worstRanges) return;
  const {verdict} = worstRanges.ranges;
  Object.assign(part('ranges'), {
    hidden: false, className: verdict, onclick: () => go(worstRanges),
    textContent: `${SIGNS[verdict]} ${report.precision} ranges: ${verdict}`,
  });
}

/** @param {string} tag @param {Object} attributes @param {...(Node | string)} children */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS(part('plot').namespaceURI, tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** Tiling multiplies the ops, which would flatten all passes before it on a linear scale.
 * @param {Pass[]} passes */
function renderPlot(passes) {
  const [left, right, top, bottom] = [44, 320, 8, 98];
  const counts = passes.map((pass) => pass.ops).filter((ops) => ops > 0);
  const most = Math.max(1, ...counts);
  const logarithmic = most > 30 * Math.min(...counts);
  const stretch = logarithmic ? Math.log1p : Number;
  const y = (ops) => bottom - (bottom - top) * stretch(ops) / stretch(most);
  const middle = logarithmic ? 10 ** Math.round(Math.log10(most) / 2) : Math.round(most / 2);
  const width = Math.min(30, (right - left) / passes.length);
  const axis = [...new Set([0, middle, most])].flatMap((ops) => [
    shape('line', {x1: left, x2: right, y1: y(ops), y2: y(ops)}),
    shape('text', {x: left - 4, y: y(ops) + 3}, number(ops)),
  ]);
  const columns = passes.flatMap((pass, i) => {
    const x = left + i * width;
    const classes = `${pass.verdict} ${pass.idle ? 'idle' : ''} ${pass === state.pass ? 'current' : ''}`;
    const label = titleOf(pass) + (pass.ops >= 0 ? `: ${counted(pass.ops, 'op')}` : '');
    const column = shape('rect', {class: `column ${classes}`, x, width, y: 0, height: bottom + 6},
                         shape('title', {}, label));
    column.onclick = () => go(pass);
    const height = pass.ops > 0 ? bottom - y(pass.ops) : 0;
    return [column, shape('rect', {class: `bar ${classes}`, x: x + width * 0.1, width: width * 0.8,
                                   y: bottom - height, height})];
  });
  part('plot').replaceChildren(...axis, ...columns);
  part('scale').textContent = logarithmic ? '(log scale)' : '';
}

/** @param {Pass} pass @returns {HTMLElement} */
function passRow(pass) {
  const gist = pass.verdict === 'fault' ? pass.reason : !pass.idle && pass.summary;
  const link = element('a', `${pass.verdict} ${pass.idle ? 'idle' : ''}`,
      element('span', 'sign', SIGNS[pass.verdict]),
      element('span', 'number', String(pass.index ?? '')),
      element('span', 'name', ...marked(pass.name)),
      element('span', 'ops', pass.warnings && element('span', 'warned', '\u26a0 '),
              pass.ranges?.verdict === 'fault' && element('span', 'overflows', '\u221e '),
              pass.ops >= 0 && number(pass.ops)),
      gist && element('span', 'gist', gist));
  link.href = pass.link;
  link.title = [`${pass.name}: ${pass.verdict}`, pass.edits, gist].filter(Boolean).join('\n');
  if (pass === state.pass) link.setAttribute('aria-current', 'page');
  return element('li', '', link);
}

/** @returns {Pass[]} those of the open function that the list shows */
function listedPasses() {
  return state.pass.owner.passes.filter((pass) => pass === state.pass ||
      (state.query ? pass.found : !(part('busy').checked && isDull(pass))));
}

function renderNavigation() {
  const {owner} = state.pass;
  part('function').replaceChildren(...report.functions.map((each) => {
    const worst = WORST_FIRST.find(
        (verdict) => each.passes.some((pass) => pass.verdict === verdict));
    const found = state.query ? `(${each.passes.filter((pass) => pass.found).length}) ` : '';
    return new Option(`${SIGNS[worst]} ${found}${each.name}`, '', false, each === owner);
  }));
  part('function').title = owner.name;
  renderPlot(owner.passes);
  part('passes').replaceChildren(...listedPasses().map(passRow));
  part('passes').querySelector('[aria-current]').scrollIntoView({block: 'nearest'});
}

// One pass

/** A line that names an op of the picture leads to it.
 * @param {Line[]} lines @param {string} classes @returns {HTMLElement} */
function linesBlock(lines, classes = '') {
  const drawn = new Map(canvas.nodes().map((node) => [nodeText(node).match(OP_LABEL)?.[0], node]));
  return element('pre', classes, ...lines.map(([style, text]) => {
    const line = element('div', style, ...marked(text));
    const label = text.match(OP_LABEL)?.[0];
    if (label && drawn.has(label)) {
      line.classList.add('linked');
      line.onclick = () => getSelection().isCollapsed && canvas.reveal(drawn.get(label));
    }
    return line;
  }));
}

/** @param {Group} group @returns {Line[]} the matches among the items that have no example */
function unshownMatches(group) {
  const words = state.query && !linesMatch(group.lines) ? group.index?.filter(matches) : null;
  if (!words?.length) return [];
  const more = words.length > 5 ? ` and ${number(words.length - 5)} more` : '';
  return [['heading', `  also in this group: ${words.slice(0, 5).join(', ')}${more}`]];
}

/** @param {Group} group @returns {HTMLElement} */
function groupBlock(group) {
  const block = element('details', group.minor ? 'minor' : '',
      element('summary', '',
          element('span', 'count', `${number(group.count)} \u00d7`),
          element('code', '', ...marked(group.title)),
          group.rule && element('span', 'badge', ...marked(group.rule)),
          group.annotation && element('span', 'badge', 'annotations'),
          group.odd && element('span', 'badge odd', counted(group.odd, 'odd one'))),
      linesBlock([...unshownMatches(group), ...group.lines]));
  block.open = state.query && state.pass.groups.some(groupMatches) ? groupMatches(group) :
      group.odd > 0 || group === state.pass.groups[0];
  return block;
}

/** @param {Pass} pass @returns {HTMLElement} */
function rangesBlock(pass) {
  const {ranges} = pass;
  const block = element('details', `ranges ${ranges.verdict}`,
      element('summary', '', `Ranges in ${report.precision}: ${ranges.verdict}`),
      linesBlock(ranges.lines));
  block.open = state.query ? linesMatch(ranges.lines) : pass === worstRanges;
  return block;
}

/** @param {Pass} pass @returns {string} */
function factsOf(pass) {
  const change = pass.headline?.replace('->', '\u2192') ??
      (pass.ops >= 0 && counted(pass.ops, 'op'));
  const note = !pass.headline && (pass.summary || (pass.idle && 'no change'));
  const reason = !pass.findings.length && pass.reason !== 'unchanged' && pass.reason !== note &&
      pass.reason;
  const heals = pass.heals && `the fault of ${pass.heals} no longer shows`;
  return [change, note, pass.time, reason, heals].filter(Boolean).join(' \u00b7 ');
}

function renderText() {
  const {pass} = state;
  part('head').replaceChildren(element('div', pass.verdict,
      element('h2', '', titleOf(pass)),
      element('span', 'badge', `${SIGNS[pass.verdict]} ${pass.verdict}`),
      element('span', 'facts', factsOf(pass)),
      pass.findings.length &&
          linesBlock(pass.findings, `findings ${pass.verdict === 'ok' ? 'undecided' : ''}`),
      pass.ranges && rangesBlock(pass)));
  const remarks = pass.remarks?.length && element('details', '',
      element('summary', '', 'What the pass logged'), linesBlock(pass.remarks));
  if (remarks) remarks.open = !pass.pictures.length || Boolean(state.query && linesMatch(pass.remarks));
  const unlisted = pass.group_count - pass.groups?.length;
  const blocks = [
    pass.arguments?.length && linesBlock(pass.arguments),
    ...(pass.groups ?? []).map(groupBlock),
    unlisted && element('p', '', `${counted(unlisted, 'smaller group')} left out.`),
    remarks,
    pass.groups?.length && element('p', '', 'Every change: ', element('code', '', pass.command)),
  ].filter(Boolean);
  part('groups').replaceChildren(...blocks);
  part('groups').hidden = !blocks.length;
}

/** @param {Picture} [picture] */
function showPicture(picture) {
  state.picture = picture;
  part('picture').hidden = !picture;
  if (!picture) document.body.classList.remove('enlarged');
  part('tabs').replaceChildren(...state.pass.pictures.map((each) => {
    const tab = element('button', '', each.name);
    tab.setAttribute('role', 'tab');
    tab.setAttribute('aria-selected', String(each === picture));
    tab.onclick = () => showPicture(each);
    return tab;
  }));
  canvas.show(picture?.svg ? parsePicture(picture.svg) : element('p', '', picture?.missing),
              picture?.focus);
  renderText();
  markHits();
}

/** @param {Pass} pass */
function showPass(pass) {
  state.pass = pass;
  renderNavigation();
  showPicture((state.query && pass.pictures.find(pictureMatches)) || pass.pictures[0]);
  part('head').scrollTop = part('groups').scrollTop = 0;
}

/** @param {Pass} [pass] */
function go(pass) {
  if (!pass) return;
  showPass(pass);
  location.hash = pass.link;
}

function followAddress() {
  const pass = allPasses.find((each) => each.link === location.hash) ?? firstFault ??
      allPasses.find((each) => each.ranges?.verdict === 'fault') ??
      allPasses.find((each) => each.pictures.length) ?? allPasses[0];
  if (pass !== state.pass) showPass(pass);
}

/** @param {number} direction 1 or -1 */
function stepPass(direction) {
  const listed = listedPasses();
  go(listed[listed.indexOf(state.pass) + direction]);
}

function enlarge() {
  document.body.classList.toggle('enlarged', !document.body.matches('.enlarged') && !!state.picture);
  canvas.open();
}

function cancel() {
  part('search').value = '';
  part('search').blur();
  document.body.classList.remove('enlarged');
  canvas.choose(null);
  search();
}

const KEYS = new Map(Object.entries({
  ']': () => stepPass(1), 'j': () => stepPass(1),
  '[': () => stepPass(-1), 'k': () => stepPass(-1),
  'f': () => go(firstFault),
  '/': () => { part('search').focus(); part('search').select(); },
  'n': () => nextHit(1), 'N': () => nextHit(-1),
  '+': () => canvas.zoom(1.4), '=': () => canvas.zoom(1.4), '-': () => canvas.zoom(1 / 1.4),
  '0': () => canvas.fit(),
  'm': enlarge,
  'Escape': cancel,
}));

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const typing = event.target === part('search') && event.key !== 'Escape';
  const action = !typing ? KEYS.get(event.key) :
      event.key === 'Enter' && (() => nextHit(event.shiftKey ? -1 : 1));
  if (!action) return;
  event.preventDefault();
  action();
}

part('search').oninput = search;
part('busy').onchange = renderNavigation;
part('zoom-in').onclick = KEYS.get('+');
part('zoom-out').onclick = KEYS.get('-');
part('fit').onclick = KEYS.get('0');
part('enlarge').onclick = enlarge;
part('function').onchange = () => {
  const {passes} = report.functions[part('function').selectedIndex];
  go(passes.find((pass) => pass.verdict === 'fault') ??
     passes.find((pass) => pass.name === state.pass.name) ?? passes[0]);
};
addEventListener('keydown', onKey);
addEventListener('hashchange', followAddress);
renderHeader();
followAddress();
