//! The signal handler. It may interrupt anything, the allocator and a panic's unwinding included,
//! so nothing that it calls may wait, allocate, panic or use libgcc's unwinder.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr, thread};

use super::buffer::Buffer;
use super::images;
use super::timer::SIGNAL;
use super::unwind::Unwinder;
use crate::symbols::Image;
use crate::{Unavailable, label};

/// A quarter of a second at the fastest kernel tick.
const SLOTS_PER_CORE: usize = 256;

/// Never freed, and the handler never removed: a signal may still be on its way when sampling ends.
static HANDLER: OnceLock<Handler> = OnceLock::new();

pub(super) struct Handler {
    pub(super) buffer: Buffer,
    pub(super) images: Vec<Image>,
    unwinder: Unwinder,
}

impl Handler {
    pub(super) fn install() -> Result<&'static Handler, Unavailable> {
        let ours = on_signal as *const () as libc::sighandler_t;
        // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads the old one.
        let mut action = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(SIGNAL, ptr::null(), &mut action);
            action
        };
        if ![libc::SIG_DFL, libc::SIG_IGN, ours].contains(&action.sa_sigaction) {
            return Err(Unavailable::SignalInUse);
        }

        let handler = HANDLER.get_or_init(|| {
            let cores = thread::available_parallelism().map_or(1, usize::from).max(2);
            let (images, modules) = images::loaded().into_iter().unzip();
            let unwinder = Unwinder::new(modules, 2 * cores);
            Handler { buffer: Buffer::new(SLOTS_PER_CORE * cores), images, unwinder }
        });

        action.sa_sigaction = ours;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        // SAFETY: `on_signal` has the signature that `SA_SIGINFO` asks for. Other signals are held
        // back meanwhile, so that no other handler runs on the unwinder's stack.
        let status = unsafe {
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(SIGNAL, &action, ptr::null_mut())
        };
        if status == 0 { Ok(handler) } else { Err(Unavailable::System(io::Error::last_os_error())) }
    }
}

/// The start of `siginfo_t` as a timer fills it in on 64-bit Linux.
#[repr(C)]
struct TimerInfo {
    _signal: c_int,
    _errno: c_int,
    code: c_int,
    _padding: c_int,
    _timer: c_int,
    overrun: c_int,
}

extern "C" fn on_signal(_signal: c_int, info: *const TimerInfo, context: *const c_void) {
    // SAFETY: the kernel passes both, valid until the handler returns.
    let (info, context) = unsafe { (&*info, &*context.cast::<libc::ucontext_t>()) };
    let (Some(handler), libc::SI_TIMER) = (HANDLER.get(), info.code) else { return };

    // SAFETY: the address of this thread's `errno` is always valid.
    let errno = unsafe { *libc::__errno_location() };
    // The kernel looks at CPU timers once a tick, so one signal may stand for several periods.
    let weight = 1 + u64::try_from(info.overrun).unwrap_or(0);
    handler.buffer.push(weight, |addresses| {
        handler.unwinder.unwind(&context.uc_mcontext, addresses);
        label::current_tag()
    });
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}
