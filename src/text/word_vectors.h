#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "text/tokenizer.h"

namespace convoy {

// Streams a file of GloVe, word2vec (text or binary) or fastText vectors, and keeps those of the vocabulary's words.
// With `lowercase`, a word that the file has only with capitals takes the first such vector.
// If the file's width is not `width`, the error gives get_remedy(the file's width).
std::map<Token, std::vector<float>> read_word_vectors(const std::string& path, const Tokenizer& vocabulary, int width,
                                                      bool lowercase,
                                                      const std::function<std::string(int)>& get_remedy);

}  // namespace convoy
