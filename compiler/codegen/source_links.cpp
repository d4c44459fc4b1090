#include "compiler/codegen/source_links.h"

#include <fmt/core.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "core/text.h"

namespace tilescope::codegen {
namespace {

size_t intern(std::vector<std::string>& table, llvm::StringRef text) {
  const size_t index = std::ranges::find(table, text) - table.begin();
  if (index == table.size()) table.push_back(text.str());
  return index;
}

class LocDirectives {
 public:
  /// ptxas finds an `inlined_at` by the `.loc` last given for that place, so the callers come first.
  std::string chain(const llvm::DILocation& location) {
    const llvm::DILocation* caller = location.getInlinedAt();
    if (caller == nullptr) return fmt::format("\t.loc\t{}\n", place(location));
    const std::string outer = chain(*caller);
    return outer + fmt::format("\t.loc\t{}, function_name $L__info_string{}, inlined_at {}\n", place(location),
                               intern(functions_, location.getScope()->getName()), place(*caller));
  }

  std::string tables() const {
    std::string text;
    for (size_t i = 0; i < files_.size(); ++i) text += fmt::format("\t.file\t{} \"{}\"\n", i + 1, escaped(files_[i]));
    if (functions_.empty()) return text;
    text += "\t.section\t.debug_str\n\t{\n";
    for (size_t i = 0; i < functions_.size(); ++i) {
      text += fmt::format("$L__info_string{}:\n.b8 ", i);
      for (unsigned char byte : functions_[i]) text += std::to_string(byte) + ",";
      text += "0\n";
    }
    return text + "\t}\n";
  }

 private:
  std::string place(const llvm::DILocation& location) {
    return fmt::format("{} {} {}", intern(files_, location.getFilename()) + 1, location.getLine(),
                       location.getColumn());
  }

  /// ptxas reads only ASCII.
  static std::string escaped(const std::string& path) {
    std::string text;
    for (unsigned char byte : path) {
      const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
      text += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
    }
    return text;
  }

  std::vector<std::string> files_;
  std::vector<std::string> functions_;
};

}  // namespace

SourceLinks::SourceLinks(const ir::Kernel& kernel, llvm::Function& function)
    : kernel_(kernel), function_(function), builder_(std::make_unique<llvm::DIBuilder>(*function.getParent())) {
  const ir::Location& home = kernel.location(kernel.loc);
  function.getParent()->addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  builder_->createCompileUnit(llvm::dwarf::DW_LANG_Python, builder_->createFile(home.position.file, ""), "tilescope",
                              true, "", 0, "", llvm::DICompileUnit::DebugDirectivesOnly);
  function.setSubprogram(scope(home));
}

SourceLinks::~SourceLinks() = default;

llvm::DISubprogram* SourceLinks::scope(const ir::Location& location) {
  llvm::DISubprogram*& known = scopes_[{location.position.file, location.function}];
  if (known == nullptr) {
    llvm::DIFile* file = builder_->createFile(location.position.file, "");
    known = builder_->createFunction(file, location.function, "", file, location.position.line,
                                     builder_->createSubroutineType(builder_->getOrCreateTypeArray({})),
                                     location.position.line, llvm::DINode::FlagZero,
                                     llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized);
  }
  return known;
}

llvm::DILocation* SourceLinks::location(ir::Loc loc) {
  const ir::Location& source = kernel_.location(loc == ir::Loc::Unknown ? kernel_.loc : loc);
  const bool inlined = source.caller != ir::Loc::Unknown;
  return llvm::DILocation::get(function_.getContext(), source.position.line, source.position.column,
                               inlined ? scope(source) : function_.getSubprogram(),
                               inlined ? location(source.caller) : nullptr);
}

void SourceLinks::finish() { builder_->finalize(); }

void SourceLinks::fill_gaps() {
  llvm::DebugLoc last = location(kernel_.loc);
  for (llvm::BasicBlock& block : function_) {
    for (llvm::Instruction& instruction : block) {
      const llvm::DebugLoc& own = instruction.getDebugLoc();
      if (own && own.getLine() != 0) last = own;
      instruction.setDebugLoc(last);
    }
  }
}

void SourceLinks::number_locations() {
  std::map<const llvm::DILocation*, llvm::DILocation*> numbers;
  // LLVM opens the function with the line of its definition, so that number must stand for the definition.
  numbered_.assign(function_.getSubprogram()->getLine() + 1, location(kernel_.loc));
  for (llvm::BasicBlock& block : function_) {
    for (llvm::Instruction& instruction : block) {
      llvm::DILocation*& number = numbers[instruction.getDebugLoc().get()];
      if (number == nullptr) {
        number = llvm::DILocation::get(function_.getContext(), numbered_.size(), 0, function_.getSubprogram());
        numbered_.push_back(instruction.getDebugLoc().get());
      }
      instruction.setDebugLoc(number);
    }
  }
}

std::string SourceLinks::restore_locations(const std::string& ptx) const {
  LocDirectives directives;
  std::string restored;
  size_t current = 0;
  for (std::string_view line : split_lines(ptx)) {
    const std::string_view content = trim(line);
    if (content.starts_with(".file") || content.starts_with(".section")) break;
    if (content.starts_with(".loc\t")) {
      // Line 0 marks code that LLVM moved or merged; it stays with the line before it.
      const size_t number = std::stoul(std::string(content.substr(content.find(' '))));
      if (number != 0 && number != current) restored += directives.chain(*numbered_.at(current = number));
    } else if (!content.ends_with(" inline asm") && !content.starts_with("$L__tmp") &&
               !content.starts_with("$L__func_")) {
      restored.append(line).append("\n");
    }
  }
  return restored + directives.tables();
}

}  // namespace tilescope::codegen
