// A group of blocks walks a few sentences through time. Each block owns some hidden units and
// keeps their rows of W_hh in registers. A step alternates a tensor-core product with the cell
// arithmetic. Up to H = 128 a group is one block; wider groups trade results through L2.
#include <cuda_pipeline.h>

#include <climits>

#include "kernels/ceil_div.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/lstm_tiles.cuh"

namespace convoy::kernels {
namespace {

using namespace lstm;

// How a group's blocks trade a Mail: all write their share of outbox(), send(), do unrelated work,
// wait(), and read inbox(). Two copies alternate, so a fast block cannot overwrite unread mail.
template <class S, class Mail>
struct Exchange {
  static_assert(2 * sizeof(Mail) * (kMaxBlocks / S::kBlocks) <= sizeof(Workspace::mail));
  Mail* mail;
  unsigned* arrivals;
  unsigned round = 0;

  __device__ Exchange(const Arguments& p, void* shared) {
    auto* workspace = static_cast<Workspace*>(p.workspace);
    mail = S::kAlone ? static_cast<Mail*>(shared) : reinterpret_cast<Mail*>(workspace->mail) + 2 * S::group();
    arrivals = S::kAlone ? nullptr : workspace->arrivals + S::group() * kCounterStride;
  }
  __device__ Mail& outbox() const { return mail[S::kAlone ? 0 : round % 2]; }
  __device__ Mail& inbox() const { return mail[S::kAlone ? 0 : 1 - round % 2]; }

  __device__ void send() {
    __syncthreads();
    ++round;
    if (!S::kAlone && threadIdx.x == 0) {
      asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(arrivals) : "memory");
    }
  }

  __device__ void wait() const {
    if constexpr (!S::kAlone) {
      for (unsigned seen = 0, polls = 0; threadIdx.x == 0 && seen < round * S::kBlocks; ++polls) {
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals) : "memory");
        if (polls == kMaxPolls) __trap();
      }
      __syncthreads();
    }
  }
};

// A thread's way through its sentence. Slots are dealt to the groups like cards, so with sorted
// sentences every group gets the same work and drops tiles as its sentences end.
template <class S>
struct Walk {
  const Arguments& p;
  int slot, first_row = 0, length = 0;  // length stays 0 for units past H
  int tile_length = 0, steps;           // the longest in tile `lane`, and in the group
  bool owns_state;

  __device__ Walk(const Arguments& p, int first_slot) : p(p), slot(first_slot + S::sentence() * S::groups()) {
    owns_state = slot < p.slots && S::unit() < p.width;
    if (owns_state) {
      length = p.offsets[slot + 1] - p.offsets[slot];
      first_row = p.offsets[slot] + (p.reverse ? length - 1 : 0);
    }
    for (int i = 0; i < kTile; ++i) {
      const int sentence = threadIdx.x % 32 * kTile + i, other = first_slot + sentence * S::groups();
      if (sentence < S::kSentences && other < p.slots) {
        tile_length = max(tile_length, p.offsets[other + 1] - p.offsets[other]);
      }
    }
    steps = __reduce_max_sync(~0u, tile_length);
  }
  __device__ bool live(int step) const { return unsigned(step) < unsigned(length); }
  __device__ int live_tiles(int step) const {
    return S::kSentences < kTile ? 1 : 32 - __clz(__ballot_sync(~0u, step < tile_length));
  }
  __device__ int row(int step) const { return first_row + (p.reverse ? -step : step); }
  __device__ int unit_index(int step) const { return row(step) * p.width + S::unit(); }
  __device__ int gate_index(int step, int gate) const { return (row(step) * kGates + gate) * p.width + S::unit(); }

  __device__ void add_state(LstmState<Bf16> from, float (&h)[S::kCells], float (&c)[S::kCells]) const {
    if (owns_state && from.hidden) add(h, load<S::kCells>(from.hidden + slot * p.width + S::unit()));
    if (owns_state && from.cell) add(c, load<S::kCells>(from.cell + slot * p.width + S::unit()));
  }
  __device__ void store_state(LstmState<Bf16> to, const float (&h)[S::kCells], const float (&c)[S::kCells]) const {
    if (owns_state && to.hidden) store(to.hidden + slot * p.width + S::unit(), h);
    if (owns_state && to.cell) store(to.cell + slot * p.width + S::unit(), c);
  }
};

__device__ void clear_spare_rows(const Arguments& p, bf16* matrix, int width) {
  const unsigned first = p.offsets[p.slots] * width / 8 + blockIdx.x * kThreads + threadIdx.x;
  for (unsigned i = first; i < p.rows * width / 8; i += gridDim.x * kThreads) reinterpret_cast<uint4*>(matrix)[i] = {};
}

extern __shared__ uint4 shared_memory[];

// Blocks trade h, and each multiplies all of it by its own rows of W_hh.
template <class S>
struct Forward {
  static constexpr int N = S::kCells;
  using Matrix = Weights<S, false>;
  using Mail = Panel<S, bf16, S::kWidth>;
  struct Shared {
    Panel<S, float, Matrix::kParts * Matrix::kOutputs> sums;
    Mail h;
  };
  struct Row {
    Pack<bf16, N> projected[kGates];
  };

  const Arguments& p;
  Shared& shared = reinterpret_cast<Shared&>(shared_memory[0]);
  const Matrix weights{p};
  Exchange<S, Mail> exchange{p, &shared.h};

  __device__ Row fetch(const Walk<S>& walk, int step) const {
    Row row;
    for (int gate = 0; gate < kGates; ++gate) {
      row.projected[gate] = load<N>(p.gates + walk.gate_index(step, gate), walk.live(step));
    }
    return row;
  }

  // Starts to copy a wider group's h from L2. The first tiles are multiplied while the rest arrive.
  __device__ void receive(int tiles) {
    exchange.wait();
    for (int tile = 0; !S::kAlone && tile < S::kTiles; ++tile) {
      const int sentence = tile * kTile + threadIdx.x / 4 % kTile, column = threadIdx.x / 32 * 32 + threadIdx.x % 4 * 8;
      for (int shift = 0; tile < tiles && shift < S::kWidth; shift += kThreads) {
        __pipeline_memcpy_async(shared.h.at(sentence, column, shift), exchange.inbox().at(sentence, column, shift), 16);
      }
      __pipeline_commit();
    }
  }

  __device__ void multiply(int tiles) {
    constexpr int kBatch = 2;  // tiles between barriers
#pragma unroll
    for (int tile = 0; tile < S::kTiles && tile < tiles; ++tile) {
      if (!S::kAlone && tile % kBatch == 0) {
        __pipeline_wait_prior(max(0, S::kTiles - kBatch - tile));
        __syncthreads();
      }
      weights.multiply(shared.h, tile, shared.sums);
    }
    __syncthreads();
  }

  __device__ void run(const Walk<S>& walk) {
    Row now = fetch(walk, 0), next = fetch(walk, 1);
    float h[N] = {}, c[N] = {};
    walk.add_state(p.initial, h, c);
    store(exchange.outbox().at(S::sentence(), S::unit()), h);
    exchange.send();
    receive(walk.live_tiles(0));

    for (int step = 0; step < walk.steps; ++step) {
      multiply(walk.live_tiles(step));
      float z[kGates][N], old_h[N], old_c[N];
      if (walk.live(step)) {
        for (int gate = 0; gate < kGates; ++gate) {
          for (int i = 0; i < N; ++i) z[gate][i] = now.projected[gate][i];
          for (int part = 0; part < Matrix::kParts; ++part) {
            add(z[gate], load<N>(shared.sums.at(S::sentence(), S::local_unit(), (part * kGates + gate) * S::kUnits)));
          }
        }
        for (int i = 0; i < N; ++i) {
          const Cell cell(z[0][i], z[1][i], z[2][i], z[3][i], c[i]);
          old_h[i] = h[i], old_c[i] = c[i];
          h[i] = cell.hidden, c[i] = cell.state;
        }
      }
      store(exchange.outbox().at(S::sentence(), S::unit()), h);
      exchange.send();

      // A lone block's step is shorter than a load from memory, so it fetches two steps ahead.
      if constexpr (S::kAlone) {
        now = next, next = fetch(walk, step + 2);
      } else {
        now = fetch(walk, step + 1);
      }
      if (walk.live(step)) {
        for (int gate = 0; gate < kGates; ++gate) store(p.gates + walk.gate_index(step, gate), z[gate]);
        store(p.hidden + walk.unit_index(step), h);
        store(p.previous_hidden + walk.unit_index(step), old_h);
        store(p.previous_cell + walk.unit_index(step), old_c);
      }
      receive(walk.live_tiles(step + 1));
    }
    walk.store_state(p.final, h, c);
  }

  __device__ void finish() const {
    clear_spare_rows(p, p.hidden, p.width);
    clear_spare_rows(p, p.previous_hidden, p.width);
  }
};

// Each block multiplies its own gate gradients by its own rows of W_hh, and blocks trade the parts
// of dh that result. As bf16 that is half the traffic of trading the gate gradients.
template <class S>
struct Backward {
  static constexpr int N = S::kCells;
  using Matrix = Weights<S, true>;
  static constexpr int kParts = S::kBlocks * Matrix::kParts;
  using Mail = Panel<S, std::conditional_t<S::kAlone, float, bf16>, kParts * S::kWidth>;
  struct Shared {
    Panel<S, bf16, Matrix::kInputs> dz;
    std::conditional_t<S::kAlone, Mail, char> mail;
  };
  struct Row {
    Pack<bf16, N> z[kGates], d_hidden;
    Pack<float, N> previous_cell;

    __device__ Cell cell(int i) const { return Cell(z[0][i], z[1][i], z[2][i], z[3][i], previous_cell[i]); }
  };

  const Arguments& p;
  Shared& shared = reinterpret_cast<Shared&>(shared_memory[0]);
  const Matrix weights{p};
  Exchange<S, Mail> exchange{p, &shared.mail};

  __device__ Row fetch(const Walk<S>& walk, int step) const {
    Row row;
    for (int gate = 0; gate < kGates; ++gate) {
      row.z[gate] = load<N>(p.gates + walk.gate_index(step, gate), walk.live(step));
    }
    row.d_hidden = load<N>(p.hidden + walk.unit_index(step), walk.live(step));
    row.previous_cell = load<N>(p.previous_cell + walk.unit_index(step), walk.live(step));
    return row;
  }

  __device__ void run(const Walk<S>& walk) {
    Row now = fetch(walk, walk.steps - 1), next = fetch(walk, walk.steps - 2);
    float dh[N] = {}, dc[N] = {};
    walk.add_state(p.final, dh, dc);
    Cell cells[N];
    for (int i = 0; i < N; ++i) cells[i] = now.cell(i);

    for (int step = walk.steps - 1; step >= 0; --step) {
      float dz[kGates][N] = {};
      if (walk.live(step)) {
        for (int i = 0; i < N; ++i) {
          dh[i] += now.d_hidden[i];
          dc[i] += dh[i] * cells[i].hidden_slope;
          for (int gate = 0; gate < kGates; ++gate) {
            dz[gate][i] = (gate < 3 ? dc[i] : dh[i]) * cells[i].gate_slope[gate];
          }
          dc[i] *= cells[i].forget;
        }
      }
      for (int gate = 0; gate < kGates; ++gate) {
        store(shared.dz.at(S::sentence(), S::local_unit(), gate * S::kUnits), dz[gate]);
      }
      __syncthreads();

      if constexpr (S::kAlone) {
        now = next, next = fetch(walk, step - 2);
      } else {
        now = fetch(walk, step - 1);
      }
      if (walk.live(step)) {
        for (int gate = 0; gate < kGates; ++gate) store(p.gates + walk.gate_index(step, gate), dz[gate]);
      }
      const int tiles = walk.live_tiles(step);
#pragma unroll
      for (int tile = 0; tile < S::kTiles && tile < tiles; ++tile) {
        weights.multiply(shared.dz, tile, exchange.outbox(), S::member() * Matrix::kParts);
      }
      exchange.send();
      for (int i = 0; i < N; ++i) cells[i] = now.cell(i);
      exchange.wait();

      if (walk.live(step)) {
        for (int i = 0; i < N; ++i) dh[i] = 0;
#pragma unroll
        for (int part = 0; part < kParts; ++part) {
          add(dh, load<N>(exchange.inbox().at(S::sentence(), S::unit(), part * S::kWidth)));
        }
      }
    }
    walk.store_state(p.initial, dh, dc);
  }

  __device__ void finish() const { clear_spare_rows(p, p.gates, kGates * p.width); }
};

template <template <class> class Pass, class S>
__global__ void __launch_bounds__(kThreads, 1) recurrence(const __grid_constant__ Arguments p) {
  Pass<S> pass{p};
  for (int slot = S::group(); slot < p.slots; slot += S::groups() * S::kSentences) pass.run(Walk<S>(p, slot));
  pass.finish();
}

// One instantiation of the kernel.
struct Variant {
  void (*kernel)(Arguments);
  size_t shared_bytes;
  int group_blocks, group_sentences, max_groups;

  int get_capacity() const { return max_groups * group_sentences; }  // in sentences at a time
};

// Those for the narrowest shape that holds `width` which this GPU can launch, from the fewest cells a thread.
template <template <class> class Pass, int Width = 128, int Cells = 2>
void list_variants(int width, std::vector<Variant>& variants) {
  using S = Shape<Width, Cells>;
  if constexpr (Width < kMaxLstmWidth && Cells == 2) {
    if (width > Width) return list_variants<Pass, 2 * Width>(width, variants);
  }
  const Variant variant{recurrence<Pass, S>, sizeof(typename Pass<S>::Shared), S::kBlocks, S::kSentences,
                        std::min(device_attribute(cudaDevAttrMultiProcessorCount), kMaxBlocks) / S::kBlocks};
  const size_t shared_limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  if (width > Width || variant.max_groups == 0 || variant.shared_bytes > shared_limit) return;
  variants.push_back(variant);
  if constexpr (Cells < 8 && S::kSentences < kMaxSentences) list_variants<Pass, Width, 2 * Cells>(width, variants);
}

std::vector<Variant> get_variants(int width, bool backward) {
  std::vector<Variant> variants;
  (backward ? list_variants<Backward> : list_variants<Forward>)(width, variants);
  return variants;
}

}  // namespace

std::vector<int> list_lstm_slot_thresholds(int width) {
  const std::vector<Variant> forward = get_variants(width, false), backward = get_variants(width, true);
  if (forward.empty() || backward.empty()) return {};
  // Both passes have the same capacities, as far as shared memory lets each go.
  const std::vector<Variant>& longer = forward.size() > backward.size() ? forward : backward;
  std::vector<int> thresholds{1};
  for (size_t i = 0; i + 1 < longer.size(); ++i) thresholds.push_back(longer[i].get_capacity() + 1);
  return thresholds;
}

void run(const Lstm<Bf16>& args, Stream stream) {
  static_assert(sizeof(Workspace) <= kLstmWorkspaceBytes);
  const std::vector<Variant> variants = get_variants(args.width, args.backward);
  require(!variants.empty() && args.width >= 8 && args.width % 8 == 0 && args.slots > 0, "LSTM");
  require(std::max(args.rows, args.slots) <= INT_MAX / (2 * kGates * args.width), "LSTM");  // indices are ints
  const Variant& variant = *std::find_if(variants.begin(), variants.end() - 1,
                                         [&](const Variant& next) { return args.slots <= next.get_capacity(); });

  const bool cooperative = variant.group_blocks > 1;
  // Fewer sentences than this in a group would not make its steps shorter.
  const int min_group_sentences = cooperative ? kTile : 2;
  const int groups = std::min(variant.max_groups, ceil_div(args.slots, min_group_sentences));
  if (cooperative) check(cudaMemsetAsync(args.workspace, 0, sizeof(Workspace::arrivals), stream), "LSTM");
  launch_kernel("LSTM", variant.kernel,
                {dim3(groups * variant.group_blocks), kThreads, variant.shared_bytes, cooperative}, stream, args);
}

}  // namespace convoy::kernels
