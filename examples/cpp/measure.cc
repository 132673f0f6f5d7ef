// The metrics by themselves: pass@k with its interval, from counts of samples.
#include <patchvet/metrics.h>

#include <cstdio>
#include <vector>

int main() {
  const std::vector<patchvet::TaskSamples> tasks = {
      {.samples = 10, .passed = 3}, {.samples = 10, .passed = 0}, {.samples = 10, .passed = 9}};
  for (const uint32_t k : {1, 10}) {
    const patchvet::v1::Estimate rate = patchvet::EstimatePassAtK(tasks, k);
    std::printf("pass@%u = %.2f (%.2f to %.2f)\n", k, rate.value(), rate.low(), rate.high());
  }
}
