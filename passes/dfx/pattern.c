#include "dfx/pattern.h"

#include "base/file.h"
#include "dfx/edit.h"

typedef struct attempt {
    pl_match match;
    const pl_op *escaping; /* an inner op whose result is used outside the match */
} attempt;

static bool is_kind(const pl_op *op, const pl_pattern *pattern)
{
    return pattern->opcode == PL_OP_UNKNOWN ? pl_op_in_family(op, pattern->family)
                                            : op->opcode == pattern->opcode;
}

static bool match_tensor(attempt *a, const pl_pattern *pattern, const pl_tensor *tensor);

/* The recursion is as deep as the pattern, not the graph. */
static bool match_inputs(attempt *a, const pl_pattern *pattern, pl_op *op, bool swapped)
{
    attempt trial = *a;
    trial.match.ops[pattern->slot] = op;
    for (int i = 0; i < PL_PATTERN_INPUTS; i++) {
        int operand = swapped ? 1 - i : i;
        if (pattern->inputs[i] && (i >= op->input_count ||
                                   !match_tensor(&trial, pattern->inputs[i], op->inputs[operand])))
            return false;
    }
    *a = trial;
    return true;
}

static bool commutes(const pl_op *op)
{
    return pl_op_has_trait(op, PL_COMMUTES) && op->input_count == 2;
}

static bool match_tensor(attempt *a, const pl_pattern *pattern, const pl_tensor *tensor)
{
    pl_op *op = pl_tensor_definition(a->match.cx, tensor);
    if (op && op->outputs[0] == tensor && is_kind(op, pattern) &&
        (match_inputs(a, pattern, op, false) ||
         (commutes(op) && match_inputs(a, pattern, op, true)))) {
        if (!pattern->shared && !pl_tensor_is_private(tensor))
            a->escaping = op;
        return true;
    }
    return pattern->optional &&
           (!pattern->inputs[0] || match_tensor(a, pattern->inputs[0], tensor));
}

static const char *find_objection(const attempt *a, const pl_rule *rule)
{
    const pl_match *match = &a->match;
    const char *objection = rule->objection ? rule->objection(match) : NULL;
    if (objection)
        return objection;
    if (a->escaping)
        return pl_intern_format("the result of !%lld %s is needed elsewhere too",
                                (long long)a->escaping->magic, a->escaping->name);
    bool root_is_kept = pl_tuning_keeps_wide(match->cx->tuning, match->ops[0]);
    for (int slot = 1; slot < PL_PATTERN_SLOTS; slot++) {
        const pl_op *op = match->ops[slot];
        if (op && !pl_op_has_trait(op, PL_MOVES_ONLY) &&
            pl_tuning_keeps_wide(match->cx->tuning, op) != root_is_kept)
            return "only some of its ops are kept in fp32";
    }
    return NULL;
}

/* True with the match filled in; else *objection is set if the pattern was there. */
static bool find_match(pl_match *match, const pl_rule *rule, pl_op *root, const char **objection)
{
    *objection = NULL;
    if (!is_kind(root, rule->pattern) || !root->output_count ||
        pl_tensor_definition(match->cx, root->outputs[0]) != root)
        return false;
    bool looks_up = rule->pattern->inputs[0] || rule->pattern->inputs[1];
    for (int swapped = 0; swapped <= (looks_up && commutes(root)); swapped++) {
        attempt a = {.match = {match->cx, match->function, .swapped = swapped}};
        if (!match_inputs(&a, rule->pattern, root, swapped))
            continue;
        const char *found = find_objection(&a, rule);
        if (!found) {
            *match = a.match;
            return true;
        }
        *objection = *objection && **objection ? *objection : found;
    }
    return false;
}

/* Sets *applied if a rule rewrote the op. Otherwise `objections` gets each rule's reason not to. */
static pl_status try_rules(pl_pass_context *cx, pl_function *function, const pl_rule *rules,
                           pl_op *op, bool *applied, pl_names *objections)
{
    *applied = false;
    objections->count = 0;
    for (const pl_rule *rule = rules; rule->name; rule++) {
        pl_match match = {cx, function};
        const char *objection;
        if (!find_match(&match, rule, op, &objection)) {
            if (objection && *objection)
                PL_PUSH(objections, pl_intern_format("%s did not fire: %s", rule->name, objection));
            continue;
        }
        if (!pl_rewrite_begin(cx, function, rule->name, op))
            continue;
        for (int slot = 1; slot < PL_PATTERN_SLOTS; slot++)
            if (match.ops[slot])
                pl_rewrite_absorb(cx, match.ops[slot]);
        *applied = true;
        objections->count = 0;
        return rule->rewrite(&match);
    }
    return PL_OK;
}

static pl_status settle(pl_pass_context *cx, pl_function *function, pl_op *op, void *rules)
{
    pl_names objections = {0};
    pl_status status = PL_OK;
    for (bool applied = true; status == PL_OK && applied && op && op->output_count;) {
        const pl_tensor *result = op->outputs[0];
        status = try_rules(cx, function, *(const pl_rule **)rules, op, &applied, &objections);
        op = pl_tensor_producer(result);
    }
    for (size_t i = 0; i < objections.count; i++)
        pl_remark(cx, op, "%s", objections.at[i]);
    PL_VEC_FREE(&objections);
    return status;
}

pl_status pl_apply_rules(pl_pass_context *cx, const pl_rule *rules)
{
    return pl_visit_ops(cx, pl_graph_entry(cx->graph), settle, (void *)&rules);
}

void pl_check_rule_is_spent(pl_check_context *check, const pl_graph *graph, const pl_rule *rule)
{
    if (pl_check_saw_skips(check))
        return;
    pl_function *function = pl_graph_entry(graph);
    PL_EACH_OP (op, function) {
        pl_match match = {pl_check_pass_context(check), function};
        const char *objection;
        if (find_match(&match, rule, op, &objection))
            pl_check_fail(check, function, op, rule->name, "the rule still applies");
    }
}
