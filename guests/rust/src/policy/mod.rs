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
pub use event::{Attachment, Binding, Channel, Event, Handover, Kind, Message, Scope, Timer};

/// Tags a mention, a reply to the agent, or a direct message.
pub const TAG_ADDRESSED: &str = "chat:addressed";
/// Tags the agent's own message, sent back by the server.
pub const TAG_FROM_SELF: &str = "chat:from-self";
/// Tags another bot's message.
pub const TAG_FROM_BOT: &str = "chat:from-bot";
/// Tags an admin's message. No server can set it.
pub const TAG_ADMIN: &str = "host:admin";
/// Tags what the program that hosts the runtime sends as a command. No server can set it.
pub const TAG_COMMAND: &str = "host:command";

/// [`Decision::from`] and [`Decision::note_from`].
pub const FEATURE_SPAWN_FROM: &str = "spawn_from";
/// [`Event::handover`]. Only a policy that names it in [`policy!`](crate::policy!) is asked about handovers.
pub const FEATURE_HANDOVER: &str = "handover";
/// [`Decision::abort`].
pub const FEATURE_ABORT: &str = "abort";
/// [`Decision::undo`].
pub const FEATURE_UNDO: &str = "undo";
/// [`Message::attachments`].
pub const FEATURE_ATTACHMENTS: &str = "attachments";
/// [`Event::data`].
pub const FEATURE_POLICY_DATA: &str = "policy_data";
