//! The SDK for Ganglion guests written in Rust. It has no dependencies.
//!
//! A [policy](mod@policy) is one function from an event to a decision, and a [module](mod@module) offers tools and
//! hooks. Both run as ordinary Rust under `cargo test`. Built as a `cdylib` for `wasm32-unknown-unknown`, with
//! [`policy!`] or [`module!`] at its root, a crate runs in the host's sandbox.
//!
//! Structs may gain fields, so end a literal with `..Default::default()`.

#![warn(missing_docs)]

mod json;
pub mod module;
mod object;
pub mod policy;
#[doc(hidden)]
pub mod serve;
mod setup;
mod system;
mod wire;

pub use object::Object;
pub use setup::{configure, Limits, Setup};
pub use system::log;

/// Any error. Its text is what the operator or the model is told.
pub type Error = Box<dyn std::error::Error>;

/// The result of configuring a guest, or of a module's call.
pub type Result<T> = std::result::Result<T, Error>;

/// Reports whether `text` matches `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, mut rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let Some(mut text) = text.strip_prefix(head) else {
        return false;
    };
    while let Some((part, after)) = rest.split_once('*') {
        let Some((_, behind)) = text.split_once(part) else {
            return false;
        };
        (rest, text) = (after, behind);
    }
    text.ends_with(rest)
}

#[test]
fn a_star_stands_for_any_text() {
    assert!(matches("a*c*", "abcd") && matches("*", "") && matches("ab", "ab"));
    assert!(!matches("a*a", "a") && !matches("a", "ab") && !matches("*x*", "abc"));
}
