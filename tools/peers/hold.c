// Queues N tasks through Work Queue's C API, with no worker.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "work_queue.h"

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  struct work_queue* queue = work_queue_create(0);
  if (argc != 2 || !queue) return 1;
  const double began = now();
  for (long n = atol(argv[1]); n > 0; n--) {
    struct work_queue_task* task = work_queue_task_create("/bin/true");
    work_queue_task_specify_cores(task, 1);
    work_queue_submit(queue, task);
  }
  printf("{\"run_s\": %.4f}\n", now() - began);
  fflush(stdout);
  _exit(0);  // an orderly shutdown is no part of the case
}
