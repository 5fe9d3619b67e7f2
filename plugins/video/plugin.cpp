// Video files are recognised only to be refused, with the command that makes frames of them.
#include <algorithm>
#include <filesystem>

#include "plenor/plugin/entry.hpp"

namespace plenor::video {
namespace {

bool has_at(std::string_view head, std::size_t offset, std::string_view mark) {
  return head.size() >= offset && head.substr(offset, mark.size()) == mark;
}

/// MP4 and QuickTime share their container with still pictures and sound, which its brand tells.
bool is_movie_container(std::string_view head) {
  if (!has_at(head, 4, "ftyp")) return has_at(head, 4, "moov") || has_at(head, 4, "mdat");
  constexpr std::array others{"heic", "heix", "mif1", "avif", "crx ", "M4A ", "M4B "};
  return std::none_of(others.begin(), others.end(),
                      [&](const char* brand) { return has_at(head, 8, brand); });
}

/// Only strong signatures count, since a sensor's raw frames may start with any bytes.
int probe(const std::string& path, std::string_view head) {
  // Motion JPEG starts as a JPEG picture does, and would pass for its first frame.
  const std::string extension = lower_case(std::filesystem::u8path(path).extension().u8string());
  const bool is_video = (!head.empty() && (extension == ".mjpeg" || extension == ".mjpg")) ||
                        is_movie_container(head) ||
                        (has_at(head, 0, "RIFF") && has_at(head, 8, "AVI ")) ||
                        has_at(head, 0, "\x1A\x45\xDF\xA3") ||                  // Matroska and WebM
                        has_at(head, 0, "\x30\x26\xB2\x75\x8E\x66\xCF\x11") ||  // Windows Media
                        has_at(head, 0, "FLV\x01") || has_at(head, 0, "YUV4MPEG2");
  return is_video ? 100 : 0;
}

/// As one word of a shell's command, which ffmpeg takes for neither an option nor a protocol.
std::string as_argument(std::string name) {
  if (name.front() == '-' || name.find(':') < name.find_first_of("/\\")) name.insert(0, "file:");
  const auto is_plain = [](char letter) {
    return (letter >= '-' && letter <= ':') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= 'a' && letter <= 'z') || letter == '_';
  };
  if (std::all_of(name.begin(), name.end(), is_plain)) return name;
  std::string quoted = "'";
  for (const char letter : name) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  // A folder for each video keeps the frames of a rig's two cameras apart.
  std::string folder = std::filesystem::u8path(request.name).stem().u8string() + "_frames";
  std::replace_if(
      folder.begin(), folder.end(),
      [](char letter) { return letter == '%' || letter == ':' || letter == '-'; }, '_');
  // Without passthrough, ffmpeg repeats or drops frames to keep a steady rate.
  fail("it is a video, which plenor does not decode. Make a folder of its frames, and give that:\n",
       "  mkdir ", as_argument(folder), " && ffmpeg -i ", as_argument(request.name),
       " -fps_mode passthrough ", as_argument(folder + "/%06d.png"));
}

plugin::Format format() {
  plugin::Format video;
  video.descriptor.name = "video";
  video.descriptor.summary = "Not decoded: the message gives the ffmpeg command that makes frames";
  video.descriptor.extensions = {".mp4", ".m4v", ".mov",  ".avi",  ".mkv",   ".webm", ".wmv",
                                 ".flv", ".mpg", ".mpeg", ".ts",   ".mts",   ".m2ts", ".ogv",
                                 ".3gp", ".y4m", ".h264", ".h265", ".mjpeg", ".mjpg", ".mxf"};
  video.probe = &probe;
  video.open = &open;
  return video;
}

}  // namespace
}  // namespace plenor::video

PLENOR_PLUGIN("video", plugin) { plugin.add(plenor::video::format()); }
