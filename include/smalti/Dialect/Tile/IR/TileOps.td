#ifndef SMALTI_TILE_OPS_TD
#define SMALTI_TILE_OPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::smalti::tile";
  let summary = "What kernels need beside arith, vector and scf";
  let description = [{
    Memory is flat and untyped. An access `%memory[%index x 8]` starts at
    element `%index * 8`, counted in the accessed type, so the scale also says
    how the access is aligned. On a GPU, memory starts on a multiple of 16 bytes.
  }];
  let useDefaultTypePrinterParser = 1;
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

class Tile_Enum<string name, list<string> cases> : I32EnumAttr<name, name,
    !foreach(i, !range(cases), I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::smalti::tile";
}

def Tile_IdKind : Tile_Enum<"IdKind", ["Task", "Thread", "Subgroup", "Lane"]>;
def Tile_Scope : Tile_Enum<"Scope", ["Workgroup", "Subgroup"]>;
def Tile_Role : Tile_Enum<"Role", ["Lhs", "Rhs", "Sum"]>;

def Tile_MemoryType : TypeDef<Tile_Dialect, "Memory"> {
  let mnemonic = "memory";
  let summary = "a kernel's buffer, or memory of its own";
}

def Tile_FragmentType : TypeDef<Tile_Dialect, "Fragment"> {
  let mnemonic = "fragment";
  let summary = "a matrix that a subgroup holds together";
  let parameters = (ins "int64_t":$rows, "int64_t":$columns,
                        "::mlir::Type":$elementType, EnumParameter<Tile_Role>:$role);
  let assemblyFormat = "`<` $rows `,` $columns `,` $elementType `,` $role `>`";
}

def Tile_Scale : ConfinedAttr<I64Attr, [IntPositive]>;

def Tile_IdOp : Tile_Op<"id", [Pure]> {
  let summary = "Which task, thread, subgroup or lane this is";
  let description = [{
    A task is a workgroup on a GPU. The other three exist only there, and count
    within the workgroup or, for the lane, within the subgroup.
  }];
  let arguments = (ins Tile_IdKind:$kind);
  let results = (outs Index:$result);
  let assemblyFormat = "$kind attr-dict";
}

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A task's own memory: shared on a GPU, scratch on the CPU";
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$bytes);
  let results = (outs Res<Tile_MemoryType, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes attr-dict";
}

def Tile_LoadOp : Tile_Op<"load"> {
  let summary = "Reads consecutive elements";
  let arguments = (ins Arg<Tile_MemoryType, "", [MemRead]>:$memory,
                       Index:$index, Tile_Scale:$scale);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = [{
    $memory `[` $index `x` $scale `]` attr-dict `:` type($result)
  }];
}

def Tile_StoreOp : Tile_Op<"store"> {
  let summary = "Writes consecutive elements, and nothing around them";
  let arguments = (ins FixedVectorOfRank<[1]>:$value,
                       Arg<Tile_MemoryType, "", [MemWrite]>:$memory,
                       Index:$index, Tile_Scale:$scale);
  let assemblyFormat = [{
    $value `,` $memory `[` $index `x` $scale `]` attr-dict `:` type($value)
  }];
}

def Tile_Texel : FixedVectorOfLengthAndType<[4], [I32]>;

def Tile_TexelLoadOp : Tile_Op<"texel_load"> {
  let summary = "Reads the bits of an image's texel, a word for each channel";
  let arguments = (ins Arg<Tile_MemoryType, "", [MemRead]>:$memory,
                       Index:$x, Index:$y, Index:$z);
  let results = (outs Tile_Texel:$result);
  let assemblyFormat = "$memory `[` $x `,` $y `,` $z `]` attr-dict `:` type($result)";
}

def Tile_TexelStoreOp : Tile_Op<"texel_store"> {
  let summary = "Writes the bits of an image's texel";
  let arguments = (ins Tile_Texel:$value, Arg<Tile_MemoryType, "", [MemWrite]>:$memory,
                       Index:$x, Index:$y, Index:$z);
  let assemblyFormat = [{
    $value `,` $memory `[` $x `,` $y `,` $z `]` attr-dict `:` type($value)
  }];
}

def Tile_DotOp : Tile_Op<"dot",
    [Pure, AllTypesMatch<["lhs", "rhs"]>, AllTypesMatch<["sum", "result"]>]> {
  let summary = "`sum` plus the products of two vectors' elements, on a GPU";
  let description = [{
    Floats are f32. Integers are signed, and wrap in i32.
  }];
  let arguments = (ins FixedVectorOfRankAndType<[1], [I8, I32, F32]>:$lhs,
                       FixedVectorOfRankAndType<[1], [I8, I32, F32]>:$rhs,
                       AnyTypeOf<[I32, F32]>:$sum);
  let results = (outs AnyTypeOf<[I32, F32]>:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $sum attr-dict `:` type($lhs) `->` type($result)";
}

def Tile_DotBytesOp : Tile_Op<"dot_bytes", [Pure]> {
  let summary = "The sum of the products of two words' signed bytes";
  let arguments = (ins I32:$lhs, I32:$rhs);
  let results = (outs I32:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
}

def Tile_PrefetchOp : Tile_Op<"prefetch"> {
  let summary = "Starts a CPU reading the cache line at a byte offset";
  let description = [{
    The offset may lie outside the memory.
  }];
  let arguments = (ins Tile_MemoryType:$memory, Index:$offset);
  let assemblyFormat = "$memory `[` $offset `]` attr-dict";
}

def Tile_StoreLowOp : Tile_Op<"store_low"> {
  let summary = "Writes the low 8 or 16 bits of a word, for a GPU that can";
  let description = [{
    The index counts units of that many bits.
  }];
  let arguments = (ins I32:$value,
                       ConfinedAttr<I64Attr, [IntMinValue<8>, IntMaxValue<16>]>:$bits,
                       Arg<Tile_MemoryType, "", [MemWrite]>:$memory, Index:$index);
  let assemblyFormat = "$bits `of` $value `,` $memory `[` $index `]` attr-dict";
}

def Tile_StoreBitsOp : Tile_Op<"store_bits",
    [AllTypesMatch<["value", "mask"]>]> {
  let summary = "Writes part of a word whose other bits other tasks may write";
  let description = [{
    `value` has no bits outside `mask`. The index counts words of its type.
  }];
  let arguments = (ins AnySignlessInteger:$value, AnySignlessInteger:$mask,
                       Arg<Tile_MemoryType, "", [MemRead, MemWrite]>:$memory,
                       Index:$index);
  let assemblyFormat = [{
    $value `mask` $mask `,` $memory `[` $index `]` attr-dict `:` type($value)
  }];
}

def Tile_LookupOp : Tile_Op<"lookup", [Pure, SameOperandsAndResultType]> {
  let summary = "Each byte's entry in a table of 256, for a CPU with AVX2";
  let arguments = (ins AnyTypeOf<[I8, FixedVectorOfRankAndType<[1], [I8]>]>:$value,
                       ConfinedAttr<DenseI8ArrayAttr, [DenseArrayCount<256>]>:$table);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value `in` $table attr-dict `:` type($result)";
}

def Tile_SaturateOp : Tile_Op<"saturate", [Pure]> {
  let summary = "Narrows four vectors of i32 to bytes in turn, for a CPU with AVX2";
  let description = [{
    Byte `4 * i + j` is lane `i` of operand `j`, clamped to the range of a signed
    or an `unsigned` byte.
  }];
  defvar words = FixedVectorOfLengthAndType<[8], [I32]>;
  let arguments = (ins words:$first, words:$second, words:$third, words:$fourth,
                       UnitAttr:$is_unsigned);
  let results = (outs FixedVectorOfLengthAndType<[32], [I8]>:$result);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? operands attr-dict `:` functional-type(operands, results)
  }];
}

def Tile_BarrierOp : Tile_Op<"barrier"> {
  let summary = "Waits for the workgroup or subgroup, and its shared memory";
  let arguments = (ins Tile_Scope:$scope);
  let assemblyFormat = "$scope attr-dict";
}

def Tile_FragmentZeroOp : Tile_Op<"fragment_zero", [Pure]> {
  let summary = "A fragment of zeros";
  let results = (outs Tile_FragmentType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Tile_FragmentFromWordsOp : Tile_Op<"fragment_from_words", [Pure]> {
  let summary = "A fragment of 16-bit floats, from those that each invocation holds";
  let description = [{
    They are in the order of the target's `fragment-order`, two to a word.
  }];
  let arguments = (ins Variadic<I32>:$words);
  let results = (outs Tile_FragmentType:$result);
  let assemblyFormat = "$words attr-dict `:` qualified(type($result))";
}

def Tile_FragmentLoadOp : Tile_Op<"fragment_load"> {
  let summary = "Reads a fragment";
  let description = [{
    The scale applies to the stride between rows (or columns) too.
  }];
  let arguments = (ins Arg<Tile_MemoryType, "", [MemRead]>:$memory,
                       Index:$index, Tile_Scale:$scale, Index:$stride,
                       UnitAttr:$column_major);
  let results = (outs Tile_FragmentType:$result);
  let assemblyFormat = [{
    $memory `[` $index `x` $scale `]` `stride` $stride
    (`column_major` $column_major^)? attr-dict `:` qualified(type($result))
  }];
}

def Tile_FragmentStoreOp : Tile_Op<"fragment_store"> {
  let summary = "Writes a fragment, row by row";
  let description = [{
    The scale applies to the stride between rows too.
  }];
  let arguments = (ins Tile_FragmentType:$value,
                       Arg<Tile_MemoryType, "", [MemWrite]>:$memory,
                       Index:$index, Tile_Scale:$scale, Index:$stride);
  let assemblyFormat = [{
    $value `,` $memory `[` $index `x` $scale `]` `stride` $stride attr-dict
    `:` qualified(type($value))
  }];
}

def Tile_MultiplyAddOp : Tile_Op<"multiply_add",
    [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "`sum + lhs * rhs` on fragments; integers are signed and wrap";
  let arguments = (ins Tile_FragmentType:$lhs, Tile_FragmentType:$rhs,
                       Tile_FragmentType:$sum);
  let results = (outs Tile_FragmentType:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $sum attr-dict `:` qualified(type($lhs)) `,`
    qualified(type($rhs)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Tile_ScaleAddOp : Tile_Op<"scale_add", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "`sum + float(partial) * scales...`, element by element";
  let description = [{
    The scales have the type of the sum.
  }];
  let arguments = (ins Tile_FragmentType:$sum, Tile_FragmentType:$partial,
                       Variadic<Tile_FragmentType>:$scales);
  let results = (outs Tile_FragmentType:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Tile_UkernelOp : Tile_Op<"ukernel", [AttrSizedOperandSegments]> {
  let summary = "Calls an mmt4d ukernel on one tile of sums";
  let description = [{
    It gets an address for each memory, at an offset in bytes, and then the
    numbers. `runtime/ukernels/Table.h` says what they mean.
  }];
  let arguments = (ins
    StrAttr:$callee,
    Arg<Variadic<Tile_MemoryType>, "", [MemRead, MemWrite]>:$memories,
    Variadic<Index>:$offsets, Variadic<Index>:$numbers
  );
  let assemblyFormat = [{
    $callee `(` $memories `)` `at` `[` $offsets `]` `with` `[` $numbers `]` attr-dict
  }];
  let hasVerifier = 1;
}

#endif // SMALTI_TILE_OPS_TD
