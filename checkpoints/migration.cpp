// Brings an older checkpoint's manifest to the current version, in memory. Each new key gets the value with which the
// model behaves, and the run continues, as before.
#include "base/hash.h"
#include "checkpoints/checkpoint.h"

namespace convoy {
namespace {

void migrate_from_version_1(Json& manifest) {
  manifest["search"].update({{"combine-limits", true}, {"split-sentences", false}, {"copy-untranslatable", false}});

  // Version 1 stored the requested value, though two vocabularies cannot share an embedding.
  const Json& files = manifest.at("files");
  const bool has_joint_vocabulary = files.contains("tokenizer.txt") || files.contains("tokenizer.model");
  const bool shares_embeddings = has_joint_vocabulary && manifest.at("model").at("share-embeddings").get<bool>();
  manifest["model"]["share-embeddings"] = shares_embeddings;

  if (!manifest.contains("train")) {
    manifest["lineage"] = std::string(manifest.at("weights_digest"));
    return;
  }
  const int warmup = manifest["train"].at("warmup");
  manifest["train"].update({{"share-embeddings", shares_embeddings}, {"decay-start", warmup > 1 ? 0 : 1}});
  const Json identity = Json::array({manifest["train"].at("seed"), manifest.at("corpus"), manifest.at("model")});
  manifest["lineage"] = digest_of(to_text(identity));
  manifest["state"]["totals"]["gradient_norm"] = 0;
  manifest["state"]["health"] = {{"last_good_checkpoint", -1}, {"max_loss", 0}, {"bad_update_count", 0}};
}

}  // namespace

void migrate_checkpoint_manifest(Json& manifest) {
  if (manifest.at("version") == 1) migrate_from_version_1(manifest);
}

}  // namespace convoy
