/* Loads a model and runs it.
 *
 *   run_model_in_c examples/classifier.onnxtxt
 */
#include <stdio.h>
#include <tenon/c_api.h>

int main(int argc, char** argv) {
  const float pixels[] = {1, 2, 3, 4};
  const int64_t shape[] = {1, 2, 2};
  const char* name = "image";
  TenonSession* session = NULL;
  TenonTensor* image = NULL;
  TenonTensor* scores = NULL;
  if (argc != 2) {
    fputs("usage: run_model_in_c MODEL\n", stderr);
    return 1;
  }

  TenonError* error = tenon_session_create(argv[1], NULL, &session);
  if (!error) error = tenon_tensor_view(TENON_FLOAT, shape, 3, pixels, sizeof pixels, &image);
  if (!error) error = tenon_session_run(session, &name, &image, 1, NULL, &scores, 1);

  const int failed = error != NULL;
  if (failed) {
    fprintf(stderr, "%s\n", tenon_error_message(error));
  } else if (tenon_tensor_dtype(scores) == TENON_FLOAT) {
    const float* values = tenon_tensor_data(scores);
    printf("scores:");
    for (size_t i = 0; i < tenon_tensor_size(scores); ++i) printf(" %.3g", values[i]);
    printf("\n");
  }

  tenon_error_free(error);
  tenon_tensor_free(scores);
  tenon_tensor_free(image);
  tenon_session_free(session);
  return failed;
}
