#include "app/gui/views/source_lexers.h"

#include <Qsci/qscilexercpp.h>
#include <Qsci/qscilexerpython.h>

#include "app/gui/views/theme.h"

namespace tilescope::gui {
namespace {

Token token_of_python_style(int style) {
  using Lexer = QsciLexerPython;
  switch (style) {
    case Lexer::Comment:
    case Lexer::CommentBlock: return Token::Comment;
    case Lexer::Number: return Token::Number;
    case Lexer::Keyword: return Token::Keyword;
    case Lexer::ClassName:
    case Lexer::FunctionMethodName: return Token::Opcode;
    case Lexer::Decorator: return Token::Label;
    case Lexer::HighlightedIdentifier: return Token::Register;
    case Lexer::Default:
    case Lexer::Operator:
    case Lexer::Identifier: return Token::Plain;
    default: return Token::String;
  }
}

class PythonLexer : public QsciLexerPython {
 public:
  using QsciLexerPython::QsciLexerPython;

  const char* keywords(int set) const override {
    if (set == 2) return "tl triton ct range min max float int len print";
    if (set != 1) return nullptr;
    return "False None True and as assert async await break class continue def del elif else except finally for from "
           "global if import in is lambda nonlocal not or pass raise return try while with yield";
  }
};

Token token_of_cuda_style(int style) {
  using Lexer = QsciLexerCPP;
  switch (style % Lexer::InactiveDefault) {
    case Lexer::Comment:
    case Lexer::CommentLine:
    case Lexer::CommentDoc:
    case Lexer::CommentLineDoc:
    case Lexer::CommentDocKeyword:
    case Lexer::CommentDocKeywordError:
    case Lexer::PreProcessorComment: return Token::Comment;
    case Lexer::Number: return Token::Number;
    case Lexer::Keyword: return Token::Keyword;
    case Lexer::KeywordSet2: return Token::Register;
    case Lexer::PreProcessor: return Token::Label;
    case Lexer::DoubleQuotedString:
    case Lexer::SingleQuotedString:
    case Lexer::UnclosedString:
    case Lexer::RawString: return Token::String;
    default: return Token::Plain;
  }
}

class CudaLexer : public QsciLexerCPP {
 public:
  using QsciLexerCPP::QsciLexerCPP;

  const char* keywords(int set) const override {
    if (set != 2) return QsciLexerCPP::keywords(set);
    return "__global__ __device__ __host__ __shared__ __constant__ __restrict__ __forceinline__ __launch_bounds__ "
           "__grid_constant__ __syncthreads __syncwarp threadIdx blockIdx blockDim gridDim warpSize constexpr nullptr";
  }
};

}  // namespace

QsciLexer* make_python_lexer(QObject* parent) {
  auto* lexer = new PythonLexer(parent);
  lexer->setHighlightSubidentifiers(false);
  return lexer;
}

QsciLexer* make_cuda_lexer(QObject* parent) { return new CudaLexer(parent); }

void apply_theme_to(QsciLexer& lexer) {
  lexer.setDefaultFont(code_font());
  lexer.setDefaultColor(theme().text);
  lexer.setDefaultPaper(theme().paper);
  lexer.setFont(code_font());
  lexer.setPaper(theme().paper);
  lexer.setEolFill(false);
  const auto token_of = dynamic_cast<PythonLexer*>(&lexer) != nullptr ? token_of_python_style : token_of_cuda_style;
  for (int style = 0; style < 2 * QsciLexerCPP::InactiveDefault; ++style) {
    if (!lexer.description(style).isEmpty()) lexer.setColor(theme().token(token_of(style)), style);
  }
}

}  // namespace tilescope::gui
