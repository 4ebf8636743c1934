/* The RNN-T loss on a GPU. Every array is on the device, and the call only enqueues. */
#include <cuda_runtime_api.h>
#include <rnnt.h>
#include <stdio.h>
#include <stdlib.h>

static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", rnnt_last_error());
  exit(1);
}

static void* to_device(const void* host, size_t bytes, cudaStream_t stream) {
  void* device = NULL;
  check_cuda(cudaMalloc(&device, bytes));
  if (host != NULL) check_cuda(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream));
  return device;
}

int main(void) {
  const float host_logits[2][2][3] = {{{0}}}; /* (T, U + 1, V) */
  const int32_t host_integers[] = {1, 2, 1};  /* the label, the input length, the label length */

  cudaStream_t stream = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const rnnt_shape shape = {
      .struct_size = sizeof shape, .batch = 1, .max_frames = 2, .max_labels = 1, .classes = 3};
  const rnnt_options options = {.struct_size = sizeof options, .loc = RNNT_GPU, .stream = stream};
  size_t bytes = 0;
  check(get_workspace_size(&shape, &options, &bytes));

  float* logits = to_device(host_logits, sizeof host_logits, stream);
  int32_t* integers = to_device(host_integers, sizeof host_integers, stream);
  float* costs = to_device(NULL, sizeof(float), stream);
  void* workspace = to_device(NULL, bytes, stream);

  /* The gradient replaces the logits, which saves a tensor of their size. */
  check(compute_rnnt_loss(logits, logits, integers, integers + 1, integers + 2, costs, NULL, workspace, bytes,
                          &shape, &options));

  float cost = 0;
  check_cuda(cudaMemcpyAsync(&cost, costs, sizeof cost, cudaMemcpyDeviceToHost, stream));
  check_cuda(cudaStreamSynchronize(stream));
  printf("cost %.5f\n", cost);

  cudaFree(workspace);
  cudaFree(costs);
  cudaFree(integers);
  cudaFree(logits);
  cudaStreamDestroy(stream);
  return 0;
}
