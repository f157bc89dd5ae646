/* The C API. It follows the C++ one, whose headers say more.
 *
 * A function that can fail returns NULL on success, or else an error that the caller frees. It
 * sets its `out` handle to NULL on failure. Any other function gives 0 or NULL for a NULL handle.
 * Strings are UTF-8, and one that a handle gives lives as long as the handle. Wherever options are
 * taken, NULL stands for the defaults. Several threads may share a handle that is passed as const.
 */
#ifndef TENON_C_API_H
#define TENON_C_API_H

#include <stddef.h>
#include <stdint.h>

#define TENON_C_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): this is C. */

typedef struct TenonError TenonError;
typedef struct TenonOptions TenonOptions;
typedef struct TenonTensor TenonTensor;
typedef struct TenonSession TenonSession;
typedef struct TenonRunOptions TenonRunOptions;
typedef struct TenonPort TenonPort;
typedef struct TenonModel TenonModel;
typedef struct TenonViolation TenonViolation;

/* Later releases may add to each of these lists. */

typedef int32_t TenonCode;
enum {
  TENON_OK = 0,
  TENON_INVALID,
  TENON_UNSUPPORTED,
  TENON_VIOLATION,
  TENON_CANCELLED,
  TENON_OUT_OF_MEMORY,
  TENON_INTERNAL
};

/* Any number of ONNX's TensorProto.DataType. These are the common ones. */
typedef int32_t TenonDType;
enum {
  TENON_FLOAT = 1,
  TENON_UINT8,
  TENON_INT8,
  TENON_UINT16,
  TENON_INT16,
  TENON_INT32,
  TENON_INT64,
  TENON_STRING,
  TENON_BOOL,
  TENON_FLOAT16,
  TENON_DOUBLE,
  TENON_UINT32,
  TENON_UINT64,
  TENON_BFLOAT16 = 16
};

typedef int32_t TenonLevel;
enum { TENON_LEVEL_DISABLED = 0, TENON_LEVEL_BASIC, TENON_LEVEL_EXTENDED, TENON_LEVEL_ALL };

typedef int32_t TenonCheck;
enum {
  TENON_CHECK_OFF = 0,
  TENON_CHECK_TOUCHED,
  TENON_CHECK_FULL,
  TENON_CHECK_NUMERIC,
  TENON_CHECK_SHAPES
};

typedef int32_t TenonSeverity;
enum { TENON_INFO = 0, TENON_WARNING };

typedef int32_t TenonMetadataField;
enum {
  TENON_PRODUCER_NAME = 0,
  TENON_PRODUCER_VERSION,
  TENON_DOMAIN,
  TENON_DESCRIPTION,
  TENON_GRAPH_NAME,
  TENON_GRAPH_DESCRIPTION
};

/* NOLINTEND(readability-identifier-naming) */

TENON_C_API const char* tenon_version(void);

/* Errors. NULL is success, with the code TENON_OK and an empty message. */

TENON_C_API TenonCode tenon_error_code(const TenonError* error);
TENON_C_API const char* tenon_error_message(const TenonError* error);
TENON_C_API void tenon_error_free(TenonError* error);

/* Options. A bad value is an error of the function that is given them. */

typedef void (*TenonLogger)(void* context, TenonSeverity severity, const char* message);

TENON_C_API TenonError* tenon_options_create(TenonOptions** out);
TENON_C_API void tenon_options_free(TenonOptions* options);
TENON_C_API void tenon_options_set_level(TenonOptions* options, TenonLevel level);
TENON_C_API void tenon_options_set_threads(TenonOptions* options, int threads);
TENON_C_API void tenon_options_save_optimized_model(TenonOptions* options, const char* path);
TENON_C_API void tenon_options_set_logger(TenonOptions* options, TenonLogger logger, void* context);
/* A size of -1 leaves that dim open. */
TENON_C_API void tenon_options_set_input_shape(TenonOptions* options, const char* input,
                                               const int64_t* shape, size_t rank);
TENON_C_API void tenon_options_set_dim(TenonOptions* options, const char* name, int64_t size);
TENON_C_API void tenon_options_freeze_initializers(TenonOptions* options, int freeze);
TENON_C_API void tenon_options_assume(TenonOptions* options, const char* condition);
TENON_C_API void tenon_options_disable(TenonOptions* options, const char* transformer);
TENON_C_API void tenon_options_set_check(TenonOptions* options, TenonCheck check);
TENON_C_API void tenon_options_fail_on_violation(TenonOptions* options, int fail);
/* Where a model that is given as bytes has its external weights. Without it, it can have none. */
TENON_C_API void tenon_options_set_data_folder(TenonOptions* options, const char* folder);

/* Tensors, in row-major order. */

/* Does not copy `data`, which must stay unchanged for as long as the tensor is in use. */
TENON_C_API TenonError* tenon_tensor_view(TenonDType dtype, const int64_t* shape, size_t rank,
                                          const void* data, size_t bytes, TenonTensor** out);
/* Copies the strings. If `lengths` is NULL, each ends at its first 0. */
TENON_C_API TenonError* tenon_tensor_of_strings(const int64_t* shape, size_t rank,
                                                const char* const* strings, const size_t* lengths,
                                                size_t count, TenonTensor** out);
/* A map is the tensor of its values, with keys: a vector of int64 or of strings. A matrix of values
 * is a sequence of maps, one for each row, as ZipMap gives. The result shares the elements of both.
 */
TENON_C_API TenonError* tenon_tensor_with_keys(const TenonTensor* values, const TenonTensor* keys,
                                               TenonTensor** out);
/* NULL unless it is a map, which owns them. */
TENON_C_API const TenonTensor* tenon_tensor_keys(const TenonTensor* tensor);
TENON_C_API void tenon_tensor_free(TenonTensor* tensor);
TENON_C_API TenonDType tenon_tensor_dtype(const TenonTensor* tensor);
TENON_C_API size_t tenon_tensor_rank(const TenonTensor* tensor);
TENON_C_API const int64_t* tenon_tensor_shape(const TenonTensor* tensor);
/* How many elements it has. */
TENON_C_API size_t tenon_tensor_size(const TenonTensor* tensor);
/* NULL and 0 for strings. */
TENON_C_API const void* tenon_tensor_data(const TenonTensor* tensor);
TENON_C_API size_t tenon_tensor_byte_size(const TenonTensor* tensor);
/* The characters of element `i`, with no 0 after them. NULL if there is no such string. */
TENON_C_API const char* tenon_tensor_string(const TenonTensor* tensor, size_t i, size_t* length);

/* Sessions. */

TENON_C_API TenonError* tenon_session_create(const char* path, const TenonOptions* options,
                                             TenonSession** out);
/* The bytes are needed only during the call. */
TENON_C_API TenonError* tenon_session_create_from_bytes(const void* data, size_t bytes,
                                                        const TenonOptions* options,
                                                        TenonSession** out);
TENON_C_API void tenon_session_free(TenonSession* session);
TENON_C_API size_t tenon_session_num_inputs(const TenonSession* session);
TENON_C_API size_t tenon_session_num_outputs(const TenonSession* session);
/* Of the rewrites that stand, how many had their values validated, and how many did not. */
TENON_C_API int64_t tenon_session_validated(const TenonSession* session);
TENON_C_API int64_t tenon_session_not_validated(const TenonSession* session);
/* The session owns its ports. NULL out of range. */
TENON_C_API const TenonPort* tenon_session_input(const TenonSession* session, size_t i);
TENON_C_API const TenonPort* tenon_session_output(const TenonSession* session, size_t i);

/* Fills `outputs` with new tensors, which the caller frees, or with NULLs on failure. If
 * `output_names` is NULL, `num_outputs` must be the model's. An absent optional is NULL, and a
 * sequence of tensors is not supported. */
TENON_C_API TenonError* tenon_session_run(const TenonSession* session,
                                          const char* const* input_names,
                                          TenonTensor* const* inputs, size_t num_inputs,
                                          const char* const* output_names, TenonTensor** outputs,
                                          size_t num_outputs);

/* The same, with options for the run. */
TENON_C_API TenonError* tenon_session_run_with(const TenonSession* session,
                                               const TenonRunOptions* options,
                                               const char* const* input_names,
                                               TenonTensor* const* inputs, size_t num_inputs,
                                               const char* const* output_names,
                                               TenonTensor** outputs, size_t num_outputs);

TENON_C_API TenonError* tenon_run_options_create(TenonRunOptions** out);
TENON_C_API void tenon_run_options_free(TenonRunOptions* options);
/* Each run with these options, now or later, ends before its next node with TENON_CANCELLED. Any
 * thread may call it while they are in use. */
TENON_C_API void tenon_run_options_cancel(TenonRunOptions* options);
/* Makes runs write that output, a tensor of numbers, to the start of `data`, and give a view of it.
 * The buffer may be larger than needed, and may be an input's. It replaces the output's earlier
 * buffer, which NULL with 0 bytes only removes. What it holds after a failure is unspecified. */
TENON_C_API TenonError* tenon_run_options_set_output_buffer(TenonRunOptions* options,
                                                            const char* output, void* data,
                                                            size_t bytes);

/* What the model says of itself. A text that it lacks is "", and an unknown field is NULL. */
TENON_C_API const char* tenon_session_metadata(const TenonSession* session,
                                               TenonMetadataField field);
TENON_C_API int64_t tenon_session_model_version(const TenonSession* session);
/* Its metadata_props, in the order of their keys. NULL out of range, or for a key that it lacks. */
TENON_C_API size_t tenon_session_num_properties(const TenonSession* session);
TENON_C_API const char* tenon_session_property_key(const TenonSession* session, size_t i);
TENON_C_API const char* tenon_session_property(const TenonSession* session, const char* key);

TENON_C_API const char* tenon_port_name(const TenonPort* port);
TENON_C_API TenonDType tenon_port_dtype(const TenonPort* port);
/* 0 unless it is a map, or a sequence of maps. */
TENON_C_API TenonDType tenon_port_key_dtype(const TenonPort* port);
TENON_C_API int tenon_port_has_default(const TenonPort* port);
/* These two give -1 where it is not a number. */
TENON_C_API int64_t tenon_port_rank(const TenonPort* port);
TENON_C_API int64_t tenon_port_dim(const TenonPort* port, size_t axis);
/* A name or an expression, or else "". */
TENON_C_API const char* tenon_port_dim_name(const TenonPort* port, size_t axis);

/* Optimizing. */

TENON_C_API TenonError* tenon_optimize(const char* path, const TenonOptions* options,
                                       TenonModel** out);
TENON_C_API TenonError* tenon_optimize_bytes(const void* data, size_t bytes,
                                             const TenonOptions* options, TenonModel** out);
TENON_C_API void tenon_model_free(TenonModel* model);
TENON_C_API int64_t tenon_model_nodes_before(const TenonModel* model);
TENON_C_API int64_t tenon_model_nodes_after(const TenonModel* model);
TENON_C_API int64_t tenon_model_validated(const TenonModel* model);
TENON_C_API int64_t tenon_model_not_validated(const TenonModel* model);
TENON_C_API TenonError* tenon_model_save(const TenonModel* model, const char* path);
/* The model owns the bytes. */
TENON_C_API TenonError* tenon_model_to_bytes(TenonModel* model, const void** data, size_t* bytes);

/* Violations: the rewrites that the checker undid. The session or the model owns them, and gives
 * NULL out of range. */

TENON_C_API size_t tenon_session_num_violations(const TenonSession* session);
TENON_C_API const TenonViolation* tenon_session_violation(const TenonSession* session, size_t i);
TENON_C_API size_t tenon_model_num_violations(const TenonModel* model);
TENON_C_API const TenonViolation* tenon_model_violation(const TenonModel* model, size_t i);
TENON_C_API const char* tenon_violation_transformer(const TenonViolation* violation);
/* Of the node, through its subgraphs. */
TENON_C_API const char* tenon_violation_path(const TenonViolation* violation);
/* As the logger gets it. */
TENON_C_API const char* tenon_violation_report(const TenonViolation* violation);

#ifdef __cplusplus
}
#endif

#endif
