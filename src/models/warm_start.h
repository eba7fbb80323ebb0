// Starting a model from something better than chance.
#pragma once

#include "models/model.h"

namespace convoy {

// Takes another model's weights. Where the vocabularies differ, embeddings and the output layer carry over by token.
void start_from_checkpoint(Model& model, const StoredFolder& checkpoint);

// Sets the embeddings of the words that a file of vectors has.
void start_from_vectors(Model& model, const std::string& path);

}  // namespace convoy
