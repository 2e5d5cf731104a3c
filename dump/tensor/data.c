#include "tensor/data.h"

#include "onnx/import.h"
#include "tensor/npy.h"

static char *npy_path(const char *folder, pl_data_role role, const char *name)
{
    return pl_path_join(folder, pl_intern_format("%s%s.npy", pl_path_safe_name(name),
                                                 role == PL_DATA_INITIAL ? ".init" : ""));
}

static char *pb_path(const char *folder, pl_data_role role, int position)
{
    const char *stem = role == PL_DATA_INPUT ? "input" : "output";
    return pl_path_join(folder, pl_intern_format("%s_%d.pb", stem, position));
}

pl_status pl_data_read(const char *folder, pl_data_role role, int position, const char *name,
                       pl_array *array, pl_error *err)
{
    *array = (pl_array){0};
    if (!pl_is_folder(folder))
        return pl_fail(err, PL_BAD_INPUT, "%s: not a folder of .npy or .pb files", folder);
    char *npy = name ? npy_path(folder, role, name) : NULL;
    char *pb = position >= 0 && role != PL_DATA_INITIAL ? pb_path(folder, role, position) : NULL;
    pl_status status = PL_OK;
    if (npy && pl_is_file(npy))
        status = pl_npy_read(npy, array, err);
    else if (pb && pl_is_file(pb))
        status = pl_onnx_read_tensor(pb, array, err);
    free(npy);
    free(pb);
    return status;
}

void pl_data_unpack_bits(pl_array *array, pl_dtype argument)
{
    if (array->dtype != PL_UINT16 || argument != PL_BF16)
        return;
    array->dtype = argument;
    for (size_t i = 0; i < array->count; i++) {
        uint16_t bits;
        pl_dtype_encode(PL_UINT16, &array->values[i], &bits, 1);
        pl_dtype_decode(argument, &bits, &array->values[i], 1);
    }
}

pl_status pl_data_check_fixed(const pl_raw *argument, const pl_array *array, pl_error *err)
{
    if (!pl_attrs_find(argument->extra, PL_KEY_FIXED_VALUE) ||
        pl_attrs_int(argument->extra, PL_KEY_FIXED_VALUE, -1) == pl_onnx_fingerprint(array))
        return PL_OK;
    return pl_fail(
        err, PL_BAD_INPUT,
        "input '%s' decides a shape, and the graph was compiled for another value of it; "
        "compile the model again with this data",
        argument->symbol ? argument->symbol : "?");
}

pl_status pl_data_write(const char *folder, pl_data_role role, const char *name,
                        const pl_array *array, pl_error *err)
{
    PL_TRY(pl_folder_make(folder, err));
    char *path = npy_path(folder, role, name);
    pl_status status = pl_npy_write(path, array, err);
    free(path);
    return status;
}

static pl_status read_input(const void *folder, int position, const char *name, pl_array *array,
                            pl_error *err)
{
    PL_TRY(pl_data_read(folder, PL_DATA_INPUT, position, name, array, err));
    if (!array->shape)
        return pl_fail(err, PL_BAD_INPUT, "%s has neither input_%d.pb nor %s.npy",
                       (const char *)folder, position, pl_path_safe_name(name));
    return PL_OK;
}

pl_status pl_model_load(const char *path, const char *folder, const pl_attrs *dims, pl_names *notes,
                        pl_graph **out, pl_error *err)
{
    const pl_onnx_options options = {
        .dims = dims, .read_input = folder ? read_input : NULL, .context = folder, .notes = notes};
    return pl_onnx_import(path, &options, out, err);
}
