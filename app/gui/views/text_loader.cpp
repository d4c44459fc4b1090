#include "app/gui/views/text_loader.h"

#include <Qsci/qsciscintilla.h>

/// What SCI_CREATELOADER gives, as Scintilla documents it. QScintilla installs no header for it.
// NOLINTBEGIN(readability-identifier-naming)
class ILoader {
 public:
  virtual int Release() = 0;
  virtual int AddData(const char* data, ptrdiff_t length) = 0;
  virtual void* ConvertToDocument() = 0;

 protected:
  ~ILoader() = default;
};
// NOLINTEND(readability-identifier-naming)

namespace tilescope::gui {
namespace {

using Base = QsciScintillaBase;

std::shared_ptr<ILoader> make_loader() {
  // Not by the view itself: the one that is asked forgets how many lines it has.
  const Base maker;
  return {reinterpret_cast<ILoader*>(maker.SendScintilla(Base::SCI_CREATELOADER)),
          [](ILoader* last) { last->Release(); }};
}

void install(ILoader& loader, QsciScintilla& view) {
  using Setting = std::pair<unsigned, unsigned>;
  std::vector<std::pair<unsigned, long>> settings;
  for (const auto& [get, set] :
       {Setting{Base::SCI_GETCODEPAGE, Base::SCI_SETCODEPAGE}, Setting{Base::SCI_GETEOLMODE, Base::SCI_SETEOLMODE},
        Setting{Base::SCI_GETTABWIDTH, Base::SCI_SETTABWIDTH}, Setting{Base::SCI_GETINDENT, Base::SCI_SETINDENT},
        Setting{Base::SCI_GETUSETABS, Base::SCI_SETUSETABS}, Setting{Base::SCI_GETTABINDENTS, Base::SCI_SETTABINDENTS},
        Setting{Base::SCI_GETBACKSPACEUNINDENTS, Base::SCI_SETBACKSPACEUNINDENTS}}) {
    settings.emplace_back(set, view.SendScintilla(get));
  }
  view.SendScintilla(Base::SCI_SETDOCPOINTER, 0UL, loader.ConvertToDocument());
  for (const auto& [set, value] : settings) view.SendScintilla(set, value);
  view.SendScintilla(Base::SCI_SETUNDOCOLLECTION, 1);
}

}  // namespace

void TextLoader::load(std::shared_ptr<const std::string> text, std::function<void(const Install&)> ready) {
  // A document counts its owners without a lock. The box lets the window's thread release it, whichever thread is the
  // last to hold these functions.
  auto box = std::make_shared<std::shared_ptr<ILoader>>(make_loader());
  background_.start([box, text = std::move(text), ready = std::move(ready)](const std::atomic<bool>&) {
    (*box)->AddData(text->data(), std::ssize(*text));
    return [box, ready] {
      const std::shared_ptr<ILoader> loader = std::move(*box);
      ready([&](QsciScintilla& view) { install(*loader, view); });
    };
  });
}

}  // namespace tilescope::gui
