/* Control flow as program.json records it: loop functions, and functions that only make calls. */
#include "graph/control_flow.h"

/* A function is written out at each of its calls, so a small file could make a vast flow. */
enum { MOST_STATEMENTS = 1 << 20 };

typedef struct inliner {
    pl_flow *flow;
    pl_map by_hash;
    pl_error *err;
} inliner;

static pl_status inline_function(inliner *self, uint64_t hash, int depth, pl_statement ***tail);

static pl_statement *append(inliner *self, pl_statement ***tail, pl_statement statement)
{
    pl_statement *added = **tail = pl_flow_add(self->flow, statement);
    *tail = &added->next;
    return added;
}

static const pl_sym *condition_of(const pl_loop *loop, const pl_op *call)
{
    const pl_sym *all = pl_sym_int(1);
    for (size_t k = 0; k < loop->paths.count; k++) {
        const pl_loop_path *path = &loop->paths.at[k];
        if (path->call != call->magic || !path->conditions || !path->truths)
            continue;
        for (int item = 0; item < PL_MIN(path->conditions->count, path->truths->count); item++) {
            const pl_sym *test = path->conditions->at[item];
            const pl_sym *both[] = {
                all, path->truths->at[item] ? test : pl_sym_operator(PL_SYM_NOT, &test, 1)};
            all = pl_sym_operator(PL_SYM_AND, both, 2);
        }
    }
    return all;
}

/* At most one path's conditions hold, so the branches can follow each other. */
static pl_status inline_loop(inliner *self, const pl_function *function, int depth,
                             pl_statement ***tail)
{
    const pl_loop *loop = &function->loop;
    if (!loop->symbol || !loop->begin || !loop->end || !loop->step)
        return pl_fail(self->err, PL_BAD_INPUT, "the loop %s has no bounds", function->name);
    pl_statement **body = &append(self, tail,
                                  (pl_statement){PL_FLOW_LOOP, loop->symbol, .begin = loop->begin,
                                                 .end = loop->end, .step = loop->step})
                               ->body;
    PL_EACH_OP (op, function) {
        if (op->opcode != PL_OP_CALL)
            continue;
        const pl_sym *condition = condition_of(loop, op);
        if (condition->depth > PL_SYM_MAX_DEPTH)
            return pl_fail(self->err, PL_BAD_INPUT,
                           "the conditions of %s nest past the limit of %d", function->name,
                           PL_SYM_MAX_DEPTH);
        pl_statement **path =
            &append(self, &body, (pl_statement){PL_FLOW_BRANCH, .condition = condition})->body;
        PL_TRY(inline_function(self, op->call.callee, depth + 1, &path));
    }
    return PL_OK;
}

static pl_status inline_function(inliner *self, uint64_t hash, int depth, pl_statement ***tail)
{
    const pl_function *function = pl_map_get(&self->by_hash, hash);
    if (!function)
        return pl_fail(self->err, PL_BAD_INPUT, "no function has the hash %llu",
                       (unsigned long long)hash);
    if (depth > PL_FLOW_MAX_DEPTH || self->flow->statements.count > MOST_STATEMENTS)
        return pl_fail(self->err, PL_BAD_INPUT, "calls nest past %d deep or number over %d",
                       PL_FLOW_MAX_DEPTH, MOST_STATEMENTS);
    if (function->type == PL_FUNCTION_LOOP)
        return inline_loop(self, function, depth, tail);
    bool computes = function->op_count > 0;
    PL_EACH_OP (op, function) {
        if (op->opcode != PL_OP_CALL || function->level == PL_LEVEL_ROOT)
            continue;
        computes = false;
        PL_TRY(inline_function(self, op->call.callee, depth + 1, tail));
    }
    if (computes)
        append(self, tail, (pl_statement){PL_FLOW_RUN, function->name, function->hash});
    else if (function->op_count == 0) /* an empty statement, which counts against the limit */
        append(self, tail, (pl_statement){PL_FLOW_BRANCH, .condition = pl_sym_int(0)});
    return PL_OK;
}

pl_status pl_control_flow_of_program(const pl_snapshot *program, pl_flow *flow, pl_error *err)
{
    inliner self = {.flow = flow, .err = err};
    bool has_loops = false;
    for (size_t k = 0; k < program->functions.count; k++) {
        const pl_function *function = program->functions.at[k];
        has_loops = has_loops || function->type == PL_FUNCTION_LOOP;
        pl_map_put(&self.by_hash, function->hash, function);
    }
    pl_statement **tail = &flow->first;
    const pl_status status = has_loops ? inline_function(&self, program->entry_hash, 0, &tail)
                                       : pl_fail(err, PL_UNDECIDED, "it records no loops");
    pl_map_release(&self.by_hash);
    return status;
}
