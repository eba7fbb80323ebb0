// The bookkeeping of a search step, written once for CPUs and GPUs. All state is updated in place and the step's number
// is read from memory, so one CUDA graph serves every step. A row is a hypothesis; a sentence has `beam_size` of them.
#pragma once

#include <cmath>

#include "kernels/common.h"

namespace convoy::kernels {

// Flags, so that a set of kinds can be banned. The last four are tokens for one byte of a UTF-8 sequence.
enum TokenKind : std::uint8_t {
  kEosKind = 1,
  kUnknownKind = 2,
  kBlankKind = 4,
  kTextKind = 8,
  kLeadByteKind = 16,
  kLowContinuationKind = 32,     // 0x80 to 0x8F
  kMiddleContinuationKind = 64,  // 0x90 to 0x9F
  kHighContinuationKind = 128,   // 0xA0 to 0xBF
};
constexpr uint8_t kContinuationKinds = kLowContinuationKind | kMiddleContinuationKind | kHighContinuationKind;

// The kinds that may not stand at `position` of an output, between two characters. No output is empty: it cannot end at
// once, and if it starts with a blank, text must follow.
CONVOY_HOST_DEVICE inline uint8_t get_banned_kinds(int position, int min_length, int max_length, bool after_blank) {
  const uint8_t invalid = kUnknownKind | kContinuationKinds | (position + 4 > max_length ? kLeadByteKind : 0);
  if (position >= max_length) return invalid | kBlankKind | kTextKind;
  const bool needs_text = position == 0 ? max_length == 1 : position == 1 && after_blank;
  if (needs_text) return invalid | kEosKind | kBlankKind;
  return position < min_length ? invalid | kEosKind : invalid;
}

// The kinds that can continue a UTF-8 sequence at the end of `tokens`; 0 if none is incomplete.
CONVOY_HOST_DEVICE inline uint8_t get_continuation_kinds(const int64_t* tokens, int length, const uint8_t* bytes) {
  for (int count = 1; count <= 3 && count <= length; ++count) {
    const uint8_t byte = bytes[tokens[length - count]];
    if (byte >= 0x80 && byte < 0xC0) continue;
    const int sequence_size = byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
    if (count >= sequence_size) return 0;
    // The second byte's range rules out overlong forms, surrogates and values above U+10FFFF.
    if (count == 1 && byte == 0xE0) return kHighContinuationKind;
    if (count == 1 && byte == 0xED) return kLowContinuationKind | kMiddleContinuationKind;
    if (count == 1 && byte == 0xF0) return kMiddleContinuationKind | kHighContinuationKind;
    if (count == 1 && byte == 0xF4) return kLowContinuationKind;
    return kContinuationKinds;
  }
  return 0;
}

// Appends a token to each row, and works out what may follow it.
struct AppendTokens {
  const int64_t* new_tokens;   // [rows]
  const uint8_t* kinds;        // [vocabulary]
  const uint8_t* bytes;        // [vocabulary]: the byte that a token stands for, or 0
  const int32_t* max_lengths;  // [rows]
  int64_t* tokens;             // [rows, max_steps]
  int32_t* last_tokens;        // [rows]
  int32_t* positions;          // [rows]: the number of tokens so far
  uint8_t* bans;               // [rows]: the kinds that may not come next
  int64_t* repeats;            // [rows, max_steps] or null: tokens that would repeat an n-gram, padded with unk_id
  int32_t task_count;          // rows
  int32_t max_steps, min_length, ngram_size, eos_id, unk_id;
};

CONVOY_HOST_DEVICE inline void run_task(const AppendTokens& args, int row) {
  const int64_t token = args.new_tokens[row], row_start = int64_t{row} * args.max_steps;
  const int length = ++args.positions[row];
  int64_t* tokens = args.tokens + row_start;
  tokens[length - 1] = token;
  args.last_tokens[row] = static_cast<int32_t>(token);
  const uint8_t required = get_continuation_kinds(tokens, length, args.bytes);
  args.bans[row] =
      required != 0 ? static_cast<uint8_t>(~required)
                    : get_banned_kinds(length, args.min_length, args.max_lengths[row], args.kinds[token] == kBlankKind);

  const int prefix_size = args.ngram_size - 1;
  for (int start = 0; args.repeats != nullptr && start + prefix_size < length; ++start) {
    const int64_t completion = tokens[start + prefix_size];
    bool matches = completion != args.eos_id;
    for (int i = 0; matches && i < prefix_size; ++i) matches = tokens[start + i] == tokens[length - prefix_size + i];
    args.repeats[row_start + start] = matches ? completion : args.unk_id;
  }
}

// One step of beam search. Of a sentence's best candidates, those among the first `beam_size` that end are finished,
// and the first `beam_size` that do not end stay open. A score of minus infinity marks an unused row.
struct AdvanceBeam {
  const float* candidate_scores;     // [sentences, candidate_count], best first
  const int64_t* candidate_indices;  // likewise: into the sentence's rows of candidate_tokens
  const int64_t* candidate_tokens;   // [rows, tokens_per_row]
  const int64_t* tokens;             // [rows, max_steps], padded with eos_id
  const int32_t* positions;          // [rows]
  const float* penalties;            // [rows]: what a score lacks of its log-probability

  float* open_scores;             // [rows], best first; all unused once the sentence is done
  int64_t *parents, *new_tokens;  // [rows]: the row that each open hypothesis continues, and with what
  float *finished_scores, *finished_log_probabilities;  // [rows], in no order
  int64_t* finished_tokens;                             // [rows, max_steps], each followed by eos_id

  int32_t task_count;  // sentences
  int32_t beam_size, candidate_count, tokens_per_row, max_steps, eos_id;
  float length_penalty;
};

CONVOY_HOST_DEVICE inline int find_worst_finished(const AdvanceBeam& args, int first_row) {
  int worst = first_row;
  for (int row = first_row + 1; row < first_row + args.beam_size; ++row) {
    if (args.finished_scores[row] < args.finished_scores[worst]) worst = row;
  }
  return worst;
}

CONVOY_HOST_DEVICE inline void run_task(const AdvanceBeam& args, int sentence) {
  const int first_row = sentence * args.beam_size, end_row = first_row + args.beam_size;
  const int length = args.positions[first_row] + 1;
  const float length_norm = powf(static_cast<float>(length), args.length_penalty);
  int open_row = first_row, worst = find_worst_finished(args, first_row);

  for (int rank = 0; rank < args.candidate_count && open_row < end_row; ++rank) {
    const float score = args.candidate_scores[sentence * args.candidate_count + rank];
    const auto index = static_cast<int>(args.candidate_indices[sentence * args.candidate_count + rank]);
    const int64_t parent = first_row + index / args.tokens_per_row;
    const int64_t token = args.candidate_tokens[int64_t{first_row} * args.tokens_per_row + index];
    if (token != args.eos_id) {
      args.open_scores[open_row] = score;
      args.parents[open_row] = parent;
      args.new_tokens[open_row++] = token;
    } else if (rank < args.beam_size && score / length_norm > args.finished_scores[worst]) {
      args.finished_scores[worst] = score / length_norm;
      args.finished_log_probabilities[worst] = score + args.penalties[parent];
      int64_t* finished = args.finished_tokens + int64_t{worst} * args.max_steps;
      for (int i = 0; i < length; ++i) finished[i] = args.tokens[parent * args.max_steps + i];
      worst = find_worst_finished(args, first_row);
    }
  }

  // Done when no open hypothesis would rank among the finished ones if it ended now at no cost.
  const bool done = open_row == first_row || args.open_scores[first_row] / length_norm <= args.finished_scores[worst];
  for (int row = done ? first_row : open_row; row < end_row; ++row) {
    args.open_scores[row] = -INFINITY;
    args.parents[row] = row;
    args.new_tokens[row] = args.eos_id;
  }
}

void run(const AppendTokens& args);
void run(const AdvanceBeam& args);
void run(const AppendTokens& args, Stream stream);
void run(const AdvanceBeam& args, Stream stream);

}  // namespace convoy::kernels
