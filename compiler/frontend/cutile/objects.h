#pragma once

// What a cuTile kernel's variables hold besides compile-time Python values.

#include "compiler/frontend/triton/objects.h"

namespace tilescope::cutile {

using python::Value;
using triton::describe;
using triton::Emitter;
using Handles = std::vector<ir::Value>;

/// One of cuTile's dtypes. Two of them have no DType, and are kept in another.
struct Element {
  enum class Format : uint8_t {
    Plain,
    TFloat32,  ///< An f32 that is rounded when it is read. A product leaves that to the tensor cores.
    Exponent,  ///< float8_e8m0fnu, as the u8 of its bits.
  };
  DType dtype = DType::I32;
  Format format = Format::Plain;

  bool operator==(const Element&) const = default;
  /// Whether it takes part in no arithmetic and no promotion.
  bool is_restricted() const { return format != Format::Plain || is_fp8(dtype); }
};
constexpr Element kTFloat32{DType::F32, Element::Format::TFloat32};
constexpr Element kExponent{DType::U8, Element::Format::Exponent};

/// "float16".
std::string cutile_name(Element element);
/// Nullopt if the value is no dtype.
std::optional<Element> as_element(const Value& value);

/// A run-time tile; a scalar is one of shape (). Its operators emit ops.
class Tile : public triton::Tensor {
 public:
  Tile(Emitter& emitter, ir::Value handle, Element::Format kept_as = Element::Format::Plain)
      : Tensor(emitter, handle), format(kept_as) {}

  Element::Format format;

  Element element() const { return {e_.dtype(value), format}; }
  const ir::Shape& shape() const { return e_.shape(value); }

  std::string type_name() const override { return "tile"; }
  std::string repr() const override;
  bool truth() const override;
  std::optional<Value> attribute(std::string_view name) const override;
  std::optional<Value> subscript(const Value& index) const override;
  std::optional<Value> unary(python::UnaryOperator op) const override;
  std::optional<Value> binary(python::BinaryOperator op, const Value& left, const Value& right) const override;
  std::optional<Value> compare(python::CompareOperator op, const Value& left, const Value& right) const override;
  bool is_instance(std::string_view type) const override { return type == "cuda.tile.Tile"; }
  Value holding(ir::Value handle) const override { return python::make_object<Tile>(e_, handle, format); }
  bool is_like(const Tensor& other) const override;
};

inline Value make_tile(Emitter& e, ir::Value handle) { return python::make_object<Tile>(e, handle); }

enum class Padding : uint8_t { Zero, NegativeZero, Nan, Infinity, NegativeInfinity, Undetermined };

/// How an array is divided into tiles.
struct Tiling {
  ir::Shape shape;             ///< Empty for single elements.
  std::vector<int64_t> steps;  ///< From one tile to the next, by axis.
  Padding padding = Padding::Undetermined;

  bool operator==(const Tiling&) const = default;
};

/// An array in global memory, or a view of one. Only its scalars exist in the IR.
class Array : public triton::Composite {
 public:
  enum class View : uint8_t { Whole, Tiled, Raw };

  explicit Array(Emitter& emitter) : e_(&emitter) {}

  ir::Value base{};
  python::Values extents;  ///< Scalar tiles, which an annotation may make constant.
  python::Values strides;
  DType index_dtype = DType::I32;
  View view = View::Whole;
  Tiling tiling;  ///< Of a tiled view.

  DType dtype() const { return e_->dtype(base); }
  size_t rank() const { return extents.size(); }

  std::string type_name() const override;
  std::string repr() const override;
  std::optional<Value> attribute(std::string_view name) const override;
  std::optional<Value> subscript(const Value& index) const override;
  Handles parts() const override;
  Value holding(std::span<const ir::Value> parts) const override;
  bool is_like(const Composite& other) const override;

 private:
  Emitter* e_;
};

/// `ct.Slice(start, length)`.
class Stretch : public python::Object {
 public:
  Stretch(Value first, int64_t count) : start(std::move(first)), length(count) {}

  Value start;
  int64_t length;

  std::string type_name() const override { return "Slice"; }
};

/// An f-string with run-time values in it, which can only be printed.
class Text : public python::Object {
 public:
  struct Piece {
    Value value;
    std::string spec;
  };
  explicit Text(std::vector<Piece> parts) : pieces(std::move(parts)) {}

  std::vector<Piece> pieces;

  std::string type_name() const override { return "f-string"; }
};

/// A function that is inlined when it is called, such as the one that ct.reduce is given.
Value call_anything(Emitter& e, const Value& callee, const python::Arguments& arguments);

}  // namespace tilescope::cutile
