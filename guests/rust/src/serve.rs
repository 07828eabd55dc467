//! The guest's end of the ABI. Only the macros of this crate use it.

use crate::module::Module;
use crate::policy::{Decision, Event, FEATURE_HANDOVER};
use crate::wire::{Field, Fields, Writer};
use crate::{log, Result, Setup};
use std::cell::RefCell;

/// Answers the requests that follow Init, given each one's field number and content.
pub type Handler = Box<dyn Fn(u64, &[u8], &mut Writer)>;

/// Configures a guest, and completes its manifest.
pub type Starter = fn(&Setup, &mut Writer) -> Result<Handler>;

#[derive(Default)]
struct Instance {
    request: Vec<u8>,
    response: Writer,
    handler: Option<Handler>,
}

thread_local!(static INSTANCE: RefCell<Instance> = RefCell::default());

const INIT: u64 = 1;
const ROUTE: u64 = 2;
const HOOK: u64 = 3;

pub fn buffer(size: usize) -> *mut u8 {
    INSTANCE.with_borrow_mut(|instance| {
        instance.request.resize(size.max(instance.request.len()), 0);
        instance.request.as_mut_ptr()
    })
}

pub fn call(size: usize, name: &str, version: &str, start: Starter) -> u64 {
    INSTANCE.with_borrow_mut(|Instance { request, response, handler }| {
        response.0.clear();
        for f in Fields(&request[..size]) {
            match handler {
                _ if f.number == INIT => *handler = initialize(f, name, version, start, response),
                Some(handler) => handler(f.number, f.bytes, response),
                None => {}
            }
        }
        (response.0.as_ptr() as u64) << 32 | response.0.len() as u64
    })
}

fn initialize(init: Field, name: &str, version: &str, start: Starter, response: &mut Writer) -> Option<Handler> {
    std::panic::set_hook(Box::new(|panic| log(&panic.to_string())));
    let mut manifest = Writer::default();
    manifest.bytes(1, name).bytes(2, version);
    let started = match init.fields().find(|f| f.number == 3 && f.text() != name) {
        Some(entry) => Err(format!("it has no entry named \"{}\"", entry.text()).into()),
        None => Setup::decode(init).and_then(|setup| setup.run(|setup| start(setup, &mut manifest))),
    };
    match &started {
        Ok(_) => response.present(2, &manifest.0),
        Err(error) => response.present(1, error.to_string().as_bytes()),
    };
    started.ok()
}

pub fn policy(route: impl Fn(&Event) -> Decision + 'static, features: &[&str], manifest: &mut Writer) -> Handler {
    manifest.int(3, 1);
    for feature in features {
        manifest.bytes(4, feature);
    }
    if features.contains(&FEATURE_HANDOVER) {
        manifest.bytes(5, FEATURE_HANDOVER);
    }
    Box::new(move |call, request, response| {
        if call == ROUTE {
            let decision = route(&Event::decode(request));
            response.message(3, |w| decision.encode(w));
        }
    })
}

pub fn module(module: Module, manifest: &mut Writer) -> Handler {
    module.describe(manifest.int(3, 2));
    Box::new(move |call, request, response| {
        if call == HOOK {
            module.serve(request, response);
        }
    })
}

/// Makes this crate a policy: `policy!("name", "version", configure)`.
///
/// `configure` is a `fn(&Setup) -> Result<F>`, where `F` is a `Fn(&Event) -> Decision`. It runs once on each instance.
/// The name owns the policy's state and timers: a policy of another name starts with none. Features may follow, as in
/// `policy!("name", "1", configure, FEATURE_HANDOVER)`, and a host that lacks one of them refuses the policy.
#[macro_export]
macro_rules! policy {
    ($name:expr, $version:expr, $configure:expr $(, $feature:expr)*) => {
        $crate::export!($name, $version, |setup, manifest| {
            Ok($crate::serve::policy($configure(setup)?, &[$($feature),*], manifest))
        });
    };
}

/// Makes this crate a module: `module!("name", "version", configure)`.
///
/// `configure` is a `fn(&Setup) -> Result<Module>`. It runs once on each instance.
#[macro_export]
macro_rules! module {
    ($name:expr, $version:expr, $configure:expr) => {
        $crate::export!($name, $version, |setup, manifest| Ok($crate::serve::module($configure(setup)?, manifest)));
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export {
    ($name:expr, $version:expr, $start:expr) => {
        #[no_mangle]
        extern "C" fn ganglion_abi_v1() {}

        #[no_mangle]
        extern "C" fn ganglion_buffer(size: usize) -> *mut u8 {
            $crate::serve::buffer(size)
        }

        #[no_mangle]
        extern "C" fn ganglion_call(size: usize) -> u64 {
            $crate::serve::call(size, $name, $version, $start)
        }
    };
}
