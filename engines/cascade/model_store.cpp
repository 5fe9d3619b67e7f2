#include "model_store.hpp"

#include <cstdlib>

#include "plenor/abi/text_file.hpp"

namespace plenor::cascade {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t remembered_models = 4;
constexpr std::uintmax_t max_file_bytes = 64U << 20U;

std::vector<std::string> model_folders() {
  if (const char* listed = std::getenv("PLENOR_CASCADE_PATH")) {
    const auto folders = split(listed, fs::path::preferred_separator == '/' ? ":" : ";");
    return {folders.begin(), folders.end()};
  }
  std::vector<std::string> folders{"/usr/share/opencv4", "/usr/local/share/opencv4",
                                   "/usr/share/opencv", "/opt/homebrew/share/opencv4"};
  if (const char* conda = std::getenv("CONDA_PREFIX")) {
    folders.push_back(concat(conda, "/share/opencv4"));
  }
  return folders;
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(fs::u8path(path), ignored);
}

std::string find_model(const std::string& name) {
  const fs::path given = fs::u8path(name);
  if (given.has_parent_path() || (given.has_extension() && is_file(name))) return name;

  const std::string stem = given.extension() == ".xml" ? given.stem().u8string() : name;
  const std::string lbp_stem = stem.rfind("lbp_", 0) == 0 ? stem.substr(4) : stem;
  const std::vector<std::string> folders = model_folders();
  // Later releases of OpenCV spell this model's name with an s.
  const std::string renamed =
      stem == "licence_plate_rus_16stages" ? "license_plate_rus_16stages" : stem;
  for (const std::string& file :
       {stem, "haarcascade_" + stem, "haarcascade_" + renamed, "lbpcascade_" + lbp_stem}) {
    for (const std::string& folder : folders) {
      for (const char* below : {"/", "/haarcascades/", "/lbpcascades/"}) {
        std::string path = concat(folder, below, file, ".xml");
        if (!folder.empty() && is_file(path)) return path;
      }
    }
  }
  if (is_file(name)) return name;
  fail("--cascade ", name, ": there is no such file, and no model of that name in ",
       join(folders, ", "),
       ". Install OpenCV's models with 'sudo apt-get install opencv-data', or set "
       "PLENOR_CASCADE_PATH to their folder; 'plenor help cascade.detect' lists their names");
}

}  // namespace

std::vector<std::string> stock_model_names() {
  const auto names = split(
      "frontalface_alt2 frontalface_alt frontalface_alt_tree frontalface_default profileface eye "
      "eye_tree_eyeglasses lefteye_2splits righteye_2splits smile fullbody upperbody lowerbody "
      "frontalcatface frontalcatface_extended russian_plate_number licence_plate_rus_16stages "
      "lbp_frontalface lbp_frontalface_improved lbp_profileface lbp_frontalcatface lbp_silverware",
      " ");
  return {names.begin(), names.end()};
}

std::shared_ptr<const Model> ModelStore::load(const std::string& name) {
  const std::string path = find_model(name);
  std::string bytes = read_file_bytes(path, max_file_bytes);
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : recent_) {
    if (entry.bytes == bytes) return entry.model;
  }
  auto model =
      about(path, [&] { return std::make_shared<Model>(parse_model(normalise_text(bytes))); });
  if (recent_.size() == remembered_models) recent_.erase(recent_.begin());
  recent_.push_back({std::move(bytes), model});
  return model;
}

}  // namespace plenor::cascade
