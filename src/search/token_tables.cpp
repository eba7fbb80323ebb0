#include "search/token_tables.h"

#include "kernels/search.h"

namespace convoy {
namespace {

// For bytes from 0x80.
kernels::TokenKind classify_byte(uint8_t byte) {
  if (byte < 0x90) return kernels::kLowContinuationKind;
  if (byte < 0xA0) return kernels::kMiddleContinuationKind;
  if (byte < 0xC0) return kernels::kHighContinuationKind;
  return byte >= 0xC2 && byte <= 0xF4 ? kernels::kLeadByteKind : kernels::kUnknownKind;
}

}  // namespace

TokenTables build_token_tables(const Model& model) {
  const Tokenizer& tokenizer = model.codec().target();
  std::vector<uint8_t> kinds(tokenizer.size() + kMaxTokens, kernels::kTextKind), bytes(kinds.size());
  kinds[kEndMark] = kernels::kEosKind;
  kinds[kUnknown] = kernels::kUnknownKind;
  for (Token token = kSpecialTokens; token < tokenizer.size() && !model.codec().settings().uses_words(); ++token) {
    bytes[token] = tokenizer.get_fallback_byte(token);
    if (bytes[token] >= 0x80) {
      kinds[token] = classify_byte(bytes[token]);
    } else if (tokenizer.decode({&token, 1}).empty()) {
      kinds[token] = kernels::kBlankKind;
    }
  }
  return {to_tensor(kinds, model.device()), to_tensor(bytes, model.device())};
}

}  // namespace convoy
