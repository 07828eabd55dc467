//! A policy is one function from an [`Event`] to a [`Decision`]. It may depend only on its settings and its event:
//! instances come and go, so what it must remember goes in the channel's state.
//!
//! ```
//! use ganglion::policy::{Decision, Event, TAG_ADDRESSED};
//!
//! fn route(e: &Event) -> Decision {
//!     if !e.addressed() {
//!         return Decision::because("not for us");
//!     }
//!     Decision::because("addressed").spawn("", "").wake("")
//! }
//!
//! let mut e = Event::default();
//! e.message.tags.push(TAG_ADDRESSED);
//! assert_eq!(route(&e).to_string(), r#"spawn ""; deliver "" wake"#);
//! ```

mod decision;
mod event;

pub use decision::Decision;
pub use event::{Binding, Channel, Event, Kind, Message, Scope, Timer};

/// Tags a mention, a reply to the agent, or a direct message.
pub const TAG_ADDRESSED: &str = "chat:addressed";
/// Tags the agent's own message, sent back by the server.
pub const TAG_FROM_SELF: &str = "chat:from-self";
/// Tags another bot's message.
pub const TAG_FROM_BOT: &str = "chat:from-bot";
