#include "base/manifest.h"

#include "base/errors.h"
#include "base/hash.h"

namespace convoy {
namespace {

constexpr const char* kManifest = "manifest.json";
constexpr const char* kOwnDigest = "manifest_digest";

std::string digest_of_fields(Json manifest) {
  manifest.erase(kOwnDigest);
  return digest_of(to_text(manifest));
}

void write_manifest(const fs::path& folder, Json manifest) {
  manifest[kOwnDigest] = digest_of_fields(manifest);
  replace_file(folder / kManifest, to_text(manifest, 2) + "\n");
}

std::string format_name(FolderFormat format) { return fmt::format("convoy-{}", format.kind); }

Json parse_manifest(const fs::path& folder) {
  const Json parsed = Json::parse(read_file(folder / kManifest), nullptr, /*allow_exceptions=*/false);
  return parsed.is_object() ? parsed : Json::object();
}

}  // namespace

StoredFolder::StoredFolder(fs::path folder, FolderFormat format) : folder_(std::move(folder)) {
  const std::string name = folder_ / kManifest;
  if (!fs::exists(folder_)) refuse<DamageError>("there is no {} at {}", format.kind, folder_.string());
  if (!fs::exists(name)) refuse<DamageError>("{} is not a {}: {} is missing", folder_.string(), format.kind, name);
  manifest_ = parse_manifest(folder_);
  if (manifest_.value("format", Json(format_name(format))) != format_name(format)) {
    refuse<DamageError>("{} is not a {}", folder_.string(), format.kind);
  }
  if (const Json version = manifest_.value("version", Json()); version.is_number() && version > format.version) {
    refuse("{} has format version {}, and this Convoy reads up to {}; upgrade Convoy", folder_.string(), version.dump(),
           format.version);
  }
  if (manifest_.value(kOwnDigest, Json()) != digest_of_fields(manifest_)) {
    refuse<DamageError>("{} is damaged or was changed", name);
  }
  if (format.migrate != nullptr && manifest_.at("version") < format.version) {
    format.migrate(manifest_);
    manifest_["version"] = format.version;
  }
}

bool StoredFolder::is_kind(const fs::path& folder, FolderFormat format) {
  return fs::exists(folder / kManifest) && parse_manifest(folder).value("format", Json()) == format_name(format);
}

fs::path StoredFolder::verified(const std::string& name) const {
  fs::path path = folder_ / name;
  if (!has(name) || !fs::exists(path)) refuse<DamageError>("{} is missing", path.string());
  if (!found_sound_.contains(name) && manifest_.at("files").at(name) != digest_of_file(path)) {
    refuse<DamageError>("{} is damaged or was changed: it no longer has the digest in its manifest", path.string());
  }
  return path;
}

void StoredFolder::verify_all() {
  for (const auto& file : manifest_.at("files").items()) {
    found_sound_.insert(verified(file.key()).filename());
  }
}

void StoredFolder::pin_files(std::string_view except) {
  for (const auto& file : manifest_.at("files").items()) {
    const std::string& name = file.key();
    if (name == except) continue;
    if (name.ends_with(".h5")) {
      pinned_readers_.emplace(name, open_hdf5(name));
    } else {
      pinned_contents_.emplace(name, read(name));
    }
  }
}

std::string StoredFolder::read(const std::string& name) const {
  return pinned_contents_.contains(name) ? pinned_contents_.at(name) : read_file(verified(name));
}

std::shared_ptr<const Hdf5Reader> StoredFolder::open_hdf5(const std::string& name) const {
  return pinned_readers_.contains(name) ? pinned_readers_.at(name) : std::make_shared<Hdf5Reader>(verified(name));
}

FileContents StoredFolder::read_all_named(std::string_view prefix) const {
  FileContents files;
  for (const auto& file : manifest_.at("files").items()) {
    if (file.key().starts_with(prefix)) files[file.key()] = read(file.key());
  }
  return files;
}

void StoredFolder::amend(const Json& fields) {
  manifest_.update(fields);
  write_manifest(folder_, manifest_);
}

void FolderWriter::add(const std::string& name, std::string_view bytes) {
  write_file(staged_.path() / name, bytes);
  digests_[name] = digest_of(bytes);
}

void FolderWriter::add(const FileContents& files) {
  for (const auto& [name, bytes] : files) add(name, bytes);
}

void FolderWriter::add_hdf5(const std::string& name, const std::function<void(Hdf5Writer&)>& fill) {
  Hdf5Writer file(staged_.path() / name);
  fill(file);
  std::future<std::string> digest = file.finish();
  await_last_hdf5();
  last_hdf5_ = name;
  last_digest_ = std::move(digest);
}

void FolderWriter::await_last_hdf5() {
  if (last_digest_.valid()) digests_[last_hdf5_] = last_digest_.get();
}

void FolderWriter::commit(const Json& fields) {
  await_last_hdf5();
  Json manifest = {{"format", format_name(format_)}, {"version", format_.version}};
  manifest.update(fields);
  manifest["files"] = digests_;
  write_manifest(staged_.path(), manifest);
  staged_.commit();
}

}  // namespace convoy
