#include "simulation/kernels/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

namespace simulation {
namespace {

constexpr size_t kStackBytes = 256 << 10;

// swapcontext makes a system call each time, so it only starts a thread, and these switch to it after that.
struct Context {
  void* registers[5];
};

[[gnu::noinline, noreturn]] void jump_to(Context& context) { __builtin_longjmp(context.registers, 1); }

[[gnu::noinline]] void switch_context(Context& from, Context& to) {
  if (__builtin_setjmp(from.registers) == 0) jump_to(to);
}

struct Copy {
  void* to;
  const void* from;
  size_t bytes, group;
};

struct Barrier {
  int members = 0, arrived = 0, votes = 0, last_votes = 0;
  unsigned round = 0;

  void open_if_full() {
    if (arrived == 0 || arrived < members) return;
    last_votes = votes;
    arrived = votes = 0;
    ++round;
  }
};

struct Warp {
  Barrier barrier;
  std::array<std::array<Words, kLanes>, 2> words;  // by turns, so that a fast lane spoils nothing unread
};

struct Thread {
  Context context;
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  Place place;
  Warp* warp = nullptr;
  bool ended = false;
  const Barrier* waits_at = nullptr;
  unsigned waits_in_round = 0;
  std::deque<Copy> copies;
  size_t groups = 0;
};

// One block after another, on one CPU thread.
struct Processor {
  Context scheduler;
  std::deque<Thread> threads;
  std::vector<Warp> warps;
  Barrier barrier;
  Thread* current = nullptr;
  const std::function<void()>* kernel = nullptr;
};

thread_local Processor processor;

void yield() { switch_context(processor.current->context, processor.scheduler); }

[[noreturn]] void thread_main() {
  for (yield();; yield()) {
    (*processor.kernel)();
    processor.current->ended = true;
    for (Barrier* barrier : {&processor.barrier, &processor.current->warp->barrier}) {
      --barrier->members;
      barrier->open_if_full();
    }
  }
}

[[gnu::noinline]] void add_thread() {
  processor.current = &processor.threads.emplace_back();
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = processor.current->stack.get(), .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&start, thread_main, 0);
  if (__builtin_setjmp(processor.scheduler.registers) == 0) setcontext(&start);
}

int wait_at(Barrier& barrier, bool vote) {
  processor.current->waits_at = &barrier;
  processor.current->waits_in_round = barrier.round;
  ++barrier.arrived;
  barrier.votes += vote ? 1 : 0;
  barrier.open_if_full();
  yield();
  return barrier.last_votes;
}

// Returns whether any of the warp's threads could run.
bool run_warp(int first, int last) {
  bool ran = false;
  for (int index = first; index < last; ++index) {
    Thread& thread = processor.threads[index];
    if (thread.ended || (thread.waits_at != nullptr && thread.waits_at->round == thread.waits_in_round)) continue;
    processor.current = &thread;
    switch_context(processor.scheduler, thread.context);
    ran = true;
  }
  return ran;
}

uint3 position(unsigned index, dim3 size) { return {index % size.x, index / size.x % size.y, index / size.x / size.y}; }

void run_block(const Configuration& launch, unsigned block, const std::function<void()>& kernel) {
  const int count = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
  std::vector<std::byte> shared(launch.shared_bytes, std::byte{0xFF});
  while (std::ssize(processor.threads) < count) add_thread();
  processor.kernel = &kernel;
  processor.barrier = {.members = count};
  processor.warps.assign((count + kLanes - 1) / kLanes, {});
  for (int index = 0; index < count; ++index) {
    Thread& thread = processor.threads[index];
    thread.place = {position(index, launch.block),
                    position(block, launch.grid),
                    launch.block,
                    launch.grid,
                    index % kLanes,
                    shared.data()};
    thread.warp = &processor.warps[index / kLanes];
    ++thread.warp->barrier.members;
    thread.ended = false;
    thread.waits_at = nullptr;
    thread.copies.clear();
  }
  // Each warp gets as far ahead of the next as the barriers let it.
  while (processor.barrier.members > 0) {
    bool ran = false;
    for (int first = 0; first < count; first += kLanes) {
      while (run_warp(first, std::min(first + kLanes, count))) ran = true;
    }
    if (ran) continue;
    std::fputs("a kernel's threads wait at different barriers\n", stderr);
    std::abort();
  }
}

}  // namespace

void run_grid(const Configuration& launch, const std::function<void()>& kernel) {
  const unsigned blocks = launch.grid.x * launch.grid.y * launch.grid.z;
  std::vector<std::jthread> together;
  for (unsigned block = 0; block < blocks; ++block) {
    if (launch.cooperative) {
      together.emplace_back([&, block] { run_block(launch, block, kernel); });
    } else {
      run_block(launch, block, kernel);
    }
  }
}

const Place& place() { return processor.current->place; }

int block_barrier(bool vote) { return wait_at(processor.barrier, vote); }

const std::array<Words, kLanes>& share_in_warp(Words own) {
  Warp& warp = *processor.current->warp;
  auto& words = warp.words[warp.barrier.round % 2];
  words[place().lane] = own;
  wait_at(warp.barrier, false);
  return words;
}

void start_copy(void* to, const void* from, size_t bytes) {
  processor.current->copies.push_back({to, from, bytes, processor.current->groups});
}

void commit_copies() { ++processor.current->groups; }

void wait_for_copies(size_t groups_left_pending) {
  Thread& thread = *processor.current;
  for (; !thread.copies.empty() && thread.copies.front().group + groups_left_pending < thread.groups;
       thread.copies.pop_front()) {
    const Copy& copy = thread.copies.front();
    copy.from != nullptr ? std::memcpy(copy.to, copy.from, copy.bytes) : std::memset(copy.to, 0, copy.bytes);
  }
}

}  // namespace simulation
