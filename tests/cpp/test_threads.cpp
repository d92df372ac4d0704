// A good guest: threads, OpenMP, progress and cancelling.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cfenv>
#include <ctime>
#include <filesystem>
#include <future>
#include <set>
#include <thread>

#include "check.hpp"
#include "images.hpp"

namespace {

const Stack<float>& series() {
  static const Stack<float> image = phantom({4, 30, 40});
  return image;
}

}  // namespace

TEST(results_do_not_depend_on_the_thread_count) {
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    CHECK(denoised(series(), denoiser, {1, {}}) == denoised(series(), denoiser, {5, {}}));
  }
}

TEST(threads_without_a_tile_change_no_bit_and_leave_the_callback_alone) {
  const auto caller = std::this_thread::get_id();
  const auto on_caller = [&](double) { return std::this_thread::get_id() == caller; };
  const Stack<float> image = phantom({32, 64}, 1.2 * sigma);  // so that few patches are flat
  for (const fdsc::Denoiser& denoiser : every_denoiser()) {
    CHECK(denoised(image, denoiser, {1, {}}) == denoised(image, denoiser, {9, on_caller}));
    const fdsc::Execution stop{9, [](double done) { return done < 0.4; }};
    CHECK_THROWS(fdsc::Cancelled, "", denoised(image, denoiser, stop));
  }
}

TEST(a_slice_cut_for_many_threads_keeps_its_bits) {
  Stack<float> image = phantom({210, 200});
  for (Index i = 0; i < image.size(); i += 97) image[i] = NAN;
  const Stack<float> expected = denoised(image, quick_denoiser(), {1, {}});
  for (const int threads : {2, 8, 64}) {
    CHECK(denoised(image, quick_denoiser(), {threads, {}}) == expected);
  }
}

TEST(a_callback_may_denoise) {
  const Stack<float> expected = denoised(series());
  int calls = 0;
  const auto nested = [&](double) {
    return ++calls > 3 || denoised(series(), quick_denoiser(), {3, {}}) == expected;
  };
  CHECK(denoised(series(), quick_denoiser(), {3, nested}) == expected);
}

TEST(many_threads_share_one_denoiser_from_its_first_call) {
  const fdsc::Denoiser fresh(white_noise());
  const auto image = [](int i) { return phantom({2, 20 + i, 40 - i}, sigma, i); };
  std::vector<std::future<Stack<float>>> results(12);
  for (int i = 0; i < 12; ++i) {
    results[i] = std::async(std::launch::async, [&, i] {
      denoised(series(), fresh, {1, {}});
      return denoised(image(i), fresh, {i % 3, {}});
    });
  }
  for (int i = 0; i < 12; ++i) CHECK(results[i].get() == denoised(image(i)));
}

TEST(progress_rises_to_one_on_the_calling_thread) {
  const auto caller = std::this_thread::get_id();
  std::vector<double> shares;
  const auto record = [&](double done) {
    CHECK(std::this_thread::get_id() == caller);
    shares.push_back(done);
    return true;
  };
  CHECK(denoised(series(), quick_denoiser(), {3, record}) == denoised(series()));
  CHECK(shares.size() > 1 && shares.front() >= 0 && shares.back() == 1);
  CHECK(std::is_sorted(shares.begin(), shares.end()));
}

TEST(a_cancelled_denoiser_works_again) {
  for (const double last : {0.0, 0.4}) {
    const fdsc::Denoiser fresh(white_noise());
    int refusals = 0;
    const auto stop = [&](double done) { return done < last || ++refusals == 0; };
    CHECK_THROWS(fdsc::Cancelled, "cancelled", denoised(series(), fresh, {3, stop}));
    CHECK(refusals == 1);
    CHECK(denoised(series(), fresh) == denoised(series()));
  }
}

TEST(a_callback_may_throw_through_the_threads) {
  const auto fail = [](double done) { return done < 0.4 ? true : throw std::range_error("mine"); };
  CHECK_THROWS(std::range_error, "mine", denoised(series(), quick_denoiser(), {3, fail}));
}

#ifndef _WIN32
TEST(a_forked_child_finishes) {
  const Stack<float> expected = denoised(series(), quick_denoiser(), {3, {}});
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);  // ends a child that hangs
    _exit(denoised(series(), quick_denoiser(), {3, {}}) == expected ? 0 : 1);
  }
  int status = -1;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
#endif

#if defined(__linux__) && !defined(_OPENMP)
TEST(the_threads_are_kept_and_sleep_between_calls) {
  const auto threads_after_a_call = [] {
    denoised(series(), quick_denoiser(), {4, {}});
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator("/proc/self/task"),
                                           {});
  };
  const auto first = threads_after_a_call();
  CHECK(first.size() >= 4 && threads_after_a_call() == first);
  const auto is_idle = [] {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return std::clock() - before < CLOCKS_PER_SEC / 200;
  };
  CHECK(is_idle() || is_idle() || is_idle());
}
#endif

TEST(the_floating_point_settings_stay_as_they_were) {
  denoised(series());
  const volatile float tiny = 1e-38F;
  CHECK(std::fegetround() == FE_TONEAREST && tiny / 16 > 0);
}

#ifdef _OPENMP
TEST(the_hosts_openmp_settings_are_obeyed_and_left_alone) {
  const auto settings = [] {
    return std::array{omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels()};
  };
  const int original = omp_get_max_threads();
  omp_set_num_threads(1);
  const auto before = settings();
  const int threads = fdsc::default_threads();
  denoised(series(), quick_denoiser(), {3, {}});
  const auto after = settings();
  omp_set_num_threads(original);
  CHECK(threads == 1 && after == before);
}

TEST(it_runs_inside_the_hosts_parallel_region) {
  const int original = omp_get_max_active_levels();
  const Stack<float> expected = denoised(series());
  const fdsc::Execution execution{2, [](double) { return true; }};
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
    int right = 0;
#pragma omp parallel for num_threads(3) reduction(+ : right)
    for (int i = 0; i < 6; ++i) {
      const bool nests_if_allowed = levels == 2 || fdsc::default_threads() == 1;
      right += nests_if_allowed && denoised(series(), quick_denoiser(), execution) == expected;
    }
    omp_set_max_active_levels(original);
    CHECK(right == 6);
  }
}
#endif
