#include "core/diff/instruction_class.h"

#include <array>

#include "core/diff/readers.h"

namespace tilescope::diff {
namespace {

using enum InstructionClass;

using ClassTable = std::unordered_map<std::string_view, InstructionClass>;

ClassTable table_of(std::initializer_list<std::pair<InstructionClass, std::string_view>> rows) {
  ClassTable table;
  for (const auto& [kind, opcodes] : rows) {
    for (const std::string_view opcode : split_words(opcodes, "", "")) table[opcode] = kind;
  }
  return table;
}

InstructionClass look_up(const ClassTable& table, Opcode opcode) {
  const auto found = table.find(opcode.base());
  return found == table.end() ? Unknown : found->second;
}

}  // namespace

std::string_view name_of(InstructionClass kind) {
  constexpr std::array<std::string_view, 15> kNames{"tensor",
                                                    "float",
                                                    "special function",
                                                    "integer",
                                                    "conversion",
                                                    "move",
                                                    "warp",
                                                    "global memory",
                                                    "shared memory",
                                                    "local memory",
                                                    "constant memory",
                                                    "tensor memory",
                                                    "synchronisation",
                                                    "control",
                                                    "other"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view Opcode::modifier(int index) const {
  std::string_view rest = text;
  for (; index >= 0; --index) {
    const size_t dot = rest.find('.');
    if (dot == std::string_view::npos) return {};
    rest.remove_prefix(dot + 1);
  }
  return rest.substr(0, rest.find('.'));
}

bool Opcode::has(std::string_view modifiers) const {
  for (size_t dot = text.find('.'); dot != std::string_view::npos;) {
    const size_t next = text.find('.', dot + 1);
    const std::string_view whole = text.substr(dot + 1, next - dot - 1);
    if (is_among(whole.substr(0, whole.find(':')), modifiers)) return true;
    dot = next;
  }
  return false;
}

InstructionClass sass_class(Opcode opcode) {
  static const ClassTable table = table_of({
      {Tensor, "HMMA IMMA DMMA BMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA UTCHMMA UTCIMMA UTCQMMA UTCOMMA"},
      {Float,
       "FADD FADD2 FADD32I FMUL FMUL2 FMUL32I FFMA FFMA2 FFMA32I FMNMX FMNMX3 FSEL FSET FSETP FCHK FSWZADD HADD2 "
       "HADD2_32I HMUL2 HMUL2_32I HFMA2 HFMA2_32I HMNMX2 VHMNMX HSET2 HSETP2 DADD DMUL DFMA DSETP DMNMX UFADD UFMUL "
       "UFFMA UFMNMX UFSEL UFSET UFSETP"},
      {SpecialFunction, "MUFU"},
      {Integer,
       "IADD IADD3 IADD32I IMAD IMUL IMUL32I IABS IMNMX ISETP ISCADD IDP IDP4A LEA LOP LOP3 LOP32I PLOP3 PSETP SHF SHL "
       "SHR SGXT BMSK BREV FLO POPC SEL VIADD VIADDMNMX VIMNMX VIMNMX3 VABSDIFF VABSDIFF4 UIADD3 UIMAD UIABS UIMNMX "
       "UISETP ULEA ULOP ULOP3 ULOP32I UPLOP3 UPSETP USHF USHL USHR USGXT UBMSK UBREV UFLO UPOPC USEL UVIADD UVIMNMX"},
      {Conversion, "F2F F2FP F2I F2IP I2F I2FP I2I I2IP FRND UF2F UF2FP UF2I UF2IP UI2F UI2FP UI2I UI2IP UFRND"},
      {Move, "MOV MOV32I UMOV PRMT UPRMT S2R S2UR CS2R CS2UR R2UR P2R R2P UP2UR UR2UP LEPC"},
      {Warp, "SHFL VOTE VOTEU MATCH REDUX CREDUX ELECT MOVM"},
      {GlobalMemory,
       "LDG STG LD ST ATOM ATOMG RED REDG LDGSTS CCTL QSPC UTMALDG UTMASTG UTMAREDG UTMAPF UTMACCTL UBLKCP UBLKRED "
       "UBLKPF TEX TLD TLD4 TXD SULD SUST SUATOM SURED"},
      {SharedMemory, "LDS STS LDSM STSM ATOMS STAS REDAS"},
      {LocalMemory, "LDL STL"},
      {ConstantMemory, "LDC ULDC LDCU"},
      {TensorMemory, "LDTM STTM UTCCP UTCSHIFT UTCATOMSWS"},
      {Synchronisation,
       "BAR B2R MEMBAR FENCE ERRBAR CGAERRBAR DEPBAR LDGDEPBAR ARRIVES SYNCS WARPSYNC WARPGROUP WARPGROUPSET "
       "UCGABAR_ARV "
       "UCGABAR_WAIT UTMACMDFLUSH UTCBAR ACQBULK PREEXIT ENDCOLLECTIVE"},
      {Control,
       "BRA BRX BRXU JMP JMX JMXU CALL RET EXIT KILL BPT BSSY BSYNC BREAK BMOV YIELD NANOSLEEP NOP USETMAXREG"},
  });
  // The assembler uses the multiplier for moves when the other units are busy.
  if (opcode.base() == "IMAD" && opcode.has("MOV")) return Move;
  if (opcode.text == "HADD2.F32") return Conversion;
  return look_up(table, opcode);
}

InstructionClass ptx_class(Opcode opcode) {
  static const ClassTable table = table_of({
      {Tensor, "mma wgmma wmma"},
      {Float, "fma testp copysign"},
      {SpecialFunction, "rcp sqrt rsqrt sin cos lg2 ex2 tanh"},
      {Integer,
       "add addc sub subc mul mad madc mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi bmsk "
       "szext dp4a dp2a set setp selp slct and or xor not cnot lop3 shf shl shr isspacep"},
      {Conversion, "cvt cvta mapa"},
      {Move, "mov prmt"},
      {Warp, "shfl vote match activemask redux elect movmatrix"},
      {GlobalMemory, "ld ldu st atom red cp prefetch prefetchu createpolicy tensormap multimem tex tld4 suld sust"},
      {SharedMemory, "ldmatrix stmatrix"},
      {TensorMemory, "tcgen05"},
      {Synchronisation, "bar barrier membar fence mbarrier griddepcontrol"},
      {Control, "bra brx call ret exit trap brkpt nanosleep setmaxnreg"},
  });
  const InstructionClass kind = look_up(table, opcode);
  if (kind == Integer && opcode.has("f16 f16x2 bf16 bf16x2 f32 f32x2 f64")) return Float;
  if (kind == TensorMemory && opcode.has("mma")) return Tensor;
  const bool is_asynchronous = is_among(opcode.base(), "cp wgmma tcgen05");
  if (is_asynchronous && opcode.has("fence commit_group wait_group wait_all commit wait mbarrier") &&
      !opcode.has("global shared")) {
    return Synchronisation;
  }
  if (opcode.base() == "wmma" && !opcode.has("mma")) return opcode.has("shared") ? SharedMemory : GlobalMemory;
  if (kind != GlobalMemory || opcode.base() == "cp") return kind;
  if (opcode.has("param const")) return ConstantMemory;
  if (opcode.has("local")) return LocalMemory;
  return opcode.has("shared") ? SharedMemory : GlobalMemory;
}

}  // namespace tilescope::diff
