// Functions and types, read in the same way in every grammar.
#pragma once

#include <string_view>
#include <vector>

#include "syntax/tree.h"

namespace patchvet::syntax {

// A function or method that has a body; also a lambda.
bool IsFunction(Node node);
Node EnclosingFunction(Node node);

// A class, struct, enum, interface, trait or alias that is defined here.
bool IsType(Node node);

// In C and C++, the part of a definition or prototype that has the name and the parameters.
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

// In Rust: whether an item has an attribute for which `fits` holds.
bool HasAttribute(Node item, bool (*fits)(std::string_view attribute));

// In Rust: whether an item is marked `#[test]` or `#[cfg(test)]`.
bool IsTestItem(Node item);

// In Rust: whether `node` is within such a module or function.
bool IsInInlineTests(Node node);

}  // namespace patchvet::syntax
