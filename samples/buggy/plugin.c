#include "buggy.h"

LOUPE_PLUGIN(registry)
{
    static const struct {
        const char *name, *summary;
        loupe_pass *run;
    } passes[] = {
        {"BadClipFusion", "makes a Relu of a Clip from 0, whatever its maximum", bad_clip_fusion},
        {"BadTransposeFold", "folds any transpose into a matmul's flag", bad_transpose_fold},
        {"BadCastChain", "skips the middle of two casts, even a lossy one", bad_cast_chain},
        {"BadPadFusion", "moves zero padding into a pool, even a max pool", bad_pad_fusion},
        {"BadAddZero", "drops the addition of a constant that is nearly 0", bad_add_zero},
        {"BadSoftmaxSplit", "halves a softmax's longest axis, even its own", bad_softmax_split},
        {"BadSoftmaxPadding", "pads a softmax's rows with zeros", bad_softmax_padding},
        {"BadHalfSquare", "squares in fp16", bad_half_square},
        {"BadPairNegate", "writes -x as 0 - x, which BadPairSubtract misreads", bad_pair_negate},
        {"BadPairSubtract", "drops a subtraction whose scalar is 0", bad_pair_subtract},
        {"BadCrash", "swaps operands, and segfaults on its third rewrite", bad_crash},
        {"BadHang", "orders operands by rank, and never settles on equal ones", bad_hang},
        {"BadBufferReuse", "reuses a buffer after its first reader, not its last",
         bad_buffer_reuse},
    };
    for (size_t i = 0; i < sizeof passes / sizeof *passes; i++)
        loupe_register_pass(registry, passes[i].name, passes[i].summary, passes[i].run);
}
