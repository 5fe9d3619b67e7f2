#include "xml_text.hpp"

#include <shlwapi.h>
#include <xmllite.h>

#include "plenor/core/surroundings.hpp"
#include "win32.hpp"

// MinGW has no import library for it.
#define FROM_XMLLITE(function) \
  reinterpret_cast<decltype(&(function))>(find_symbol("xmllite.dll", #function))

namespace plenor {
namespace {

using win32::utf8;
using win32::wide;

struct Release {
  void operator()(IUnknown* object) const { object->Release(); }
};
template <class Interface>
using Owned = std::unique_ptr<Interface, Release>;

void check(HRESULT result) {
  if (FAILED(result)) fail("XmlLite failed: ", win32::reason(result));
}

Owned<IStream> stream_of(const std::string& text) {
  Owned<IStream> stream(SHCreateMemStream(reinterpret_cast<const BYTE*>(text.data()), text.size()));
  if (!stream) throw std::bad_alloc();
  return stream;
}

class Parser {
 public:
  Parser(const std::string& text, std::string source) : source_(std::move(source)) {
    void* reader = nullptr;
    check(FROM_XMLLITE(CreateXmlReader)(__uuidof(IXmlReader), &reader, nullptr));
    reader_.reset(static_cast<IXmlReader*>(reader));
    // The text is UTF-8 by now, whatever its declaration says.
    IXmlReaderInput* input = nullptr;
    check(FROM_XMLLITE(CreateXmlReaderInputWithEncodingName)(stream_of(text).get(), nullptr,
                                                             L"UTF-8", FALSE, nullptr, &input));
    check(reader_->SetInput(Owned<IXmlReaderInput>(input).get()));
  }

  XmlElement document() {
    if (!skip_to_element()) fail(place(), ": malformed XML: no document element found");
    XmlElement root = element(0);
    if (skip_to_element()) {
      fail(place(), ": malformed XML: more follows the end of <", root.name, '>');
    }
    return root;
  }

 private:
  XmlNodeType next() {
    XmlNodeType type = XmlNodeType_None;
    if (FAILED(reader_->Read(&type))) fail(place(), ": malformed XML");
    return type;
  }

  bool skip_to_element() {
    for (XmlNodeType type; (type = next()) != XmlNodeType_None;) {
      if (type == XmlNodeType_Element) return true;
    }
    return false;
  }

  XmlElement element(int depth) {
    XmlElement found{get(&IXmlReader::GetQualifiedName), {}, {}, {}, place()};
    require_shallow(found, depth);
    const bool empty = reader_->IsEmptyElement();
    while (reader_->MoveToNextAttribute() == S_OK) {
      add_attribute(found, get(&IXmlReader::GetQualifiedName), get(&IXmlReader::GetValue));
    }
    for (XmlNodeType type; !empty && (type = next()) != XmlNodeType_EndElement;) {
      if (type == XmlNodeType_None) fail(place(), ": malformed XML: <", found.name, "> has no end");
      if (type == XmlNodeType_Element) found.children.push_back(element(depth + 1));
      if (type == XmlNodeType_Text || type == XmlNodeType_CDATA) {
        found.text += get(&IXmlReader::GetValue);
      }
    }
    return found;
  }

  std::string get(HRESULT (STDMETHODCALLTYPE IXmlReader::*property)(LPCWSTR*, UINT*)) const {
    LPCWSTR text = nullptr;
    UINT length = 0;
    if (FAILED((*reader_.*property)(&text, &length))) fail(place(), ": malformed XML");
    return utf8({text, length});
  }

  std::string place() const {
    UINT line = 0;
    reader_->GetLineNumber(&line);
    return concat(source_, ':', std::max(line, 1U));
  }

  std::string source_;
  Owned<IXmlReader> reader_;
};

void write(IXmlWriter& writer, const XmlElement& element) {
  check(writer.WriteStartElement(nullptr, wide(element.name).c_str(), nullptr));
  for (const auto& [name, value] : element.attributes) {
    check(writer.WriteAttributeString(nullptr, wide(name).c_str(), nullptr, wide(value).c_str()));
  }
  if (!element.text.empty()) check(writer.WriteString(wide(element.text).c_str()));
  for (const XmlElement& child : element.children) write(writer, child);
  check(writer.WriteEndElement());
}

}  // namespace

XmlElement parse_xml(const std::string& text, const std::string& source) {
  return Parser(text, source).document();
}

std::string xml_text(const XmlElement& root) {
  void* made = nullptr;
  check(FROM_XMLLITE(CreateXmlWriter)(__uuidof(IXmlWriter), &made, nullptr));
  const Owned<IXmlWriter> writer(static_cast<IXmlWriter*>(made));
  const Owned<IStream> stream = stream_of("");
  check(writer->SetOutput(stream.get()));
  check(writer->SetProperty(XmlWriterProperty_Indent, TRUE));
  check(writer->WriteStartDocument(XmlStandalone_Omit));
  write(*writer, root);
  check(writer->Flush());

  ULARGE_INTEGER size;
  check(IStream_Size(stream.get(), &size));
  std::string text(size.QuadPart, 0);
  check(IStream_Reset(stream.get()));
  check(IStream_Read(stream.get(), text.data(), text.size()));
  return text + "\r\n";
}

}  // namespace plenor
