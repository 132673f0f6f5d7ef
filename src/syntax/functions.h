// Functions and types, read in the same way in every grammar.
#pragma once

#include <string_view>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

// A function or method that has a body; also a lambda.
inline bool IsFunction(Node node) { return node.Is(&Kinds::functions); }
inline Node EnclosingFunction(Node node) { return node.Enclosing(&Kinds::functions); }

// A class, struct, enum, interface, trait or alias that is defined here.
bool IsType(Node node);

// As by Language::declarator. Null where a language has none.
Node FunctionDeclarator(Node node);

// Its own name, or else what it is assigned to, such as `Cart.prototype.total`. Null if neither.
Node NameOf(Node function_or_type);

// "total" of `Cart::total`, of `cart.total` and of `"total"`.
std::string_view LastName(Node name);

// "Cart" of `*Cart[T]` and of `&shop::Cart<T>`.
std::string_view PlainTypeName(Node type);

// The type that a method belongs to, as it is named there. Empty for a plain function.
std::string_view OwnerOf(Node function);

// As written, so with Python's `self` but without Go's receiver.
std::vector<Node> Parameters(Node function);

// Null if it has none, or is a pattern.
Node ParameterName(Node parameter);

// The expressions that a function may return.
std::vector<Node> ReturnedValues(Node function);

// Whether `fits` holds for one of the attributes before an item.
bool HasAttribute(Node item, bool (*fits)(std::string_view attribute));

// The item that an attribute stands before, or `node` itself if it is no attribute.
Node AttributedItem(Node node);

// Whether `node` is within tests that a source file holds.
bool IsInInlineTests(Node node);

}  // namespace patchvet::syntax
