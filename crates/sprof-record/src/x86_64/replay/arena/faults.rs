//! Ends a replay when translated code faults, as it does where the guest is about to.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{io, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use once_cell::sync::OnceCell;

use crate::x86_64::replay::assembler::CodeAddress;

const FAULTS: [Signal; 4] = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGFPE, Signal::SIGILL];
const HANDLER_STACK_SIZE: usize = 256 << 10;

static EARLIER_ACTIONS: OnceCell<Vec<SigAction>> = OnceCell::new();

thread_local! {
    /// The bounds of this thread's translated code, and where it goes on after a fault.
    static CODE: Cell<[CodeAddress; 3]> = const { Cell::new([0; 3]) };
    static STACK: HandlerStack = HandlerStack::install();
}

/// From now on the calling thread takes no signals but faults, and takes those on a stack of their
/// own. A handler on the usual stack would write where the guest's `rsp` points.
pub fn guard_this_thread(code: Range<CodeAddress>, recovery: CodeAddress) {
    STACK.with(|_| CODE.set([code.start, code.end, recovery]));
}

struct HandlerStack {
    _memory: Box<[MaybeUninit<u8>]>,
}

impl HandlerStack {
    fn install() -> Self {
        let mut blocked = SigSet::all();
        FAULTS.into_iter().for_each(|fault| blocked.remove(fault));
        blocked.thread_set_mask().expect("the mask is valid");

        let mut memory = Box::new_uninit_slice(HANDLER_STACK_SIZE);
        let stack =
            libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
        // SAFETY: the memory lives until `drop` has told the kernel.
        Errno::result(unsafe { libc::sigaltstack(&stack, ptr::null_mut()) })
            .expect("the stack is large enough");
        Self { _memory: memory }
    }
}

impl Drop for HandlerStack {
    fn drop(&mut self) {
        let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
        // SAFETY: the thread is ending, and runs no more translated code.
        unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
    }
}

pub fn install_handler() -> io::Result<()> {
    let action =
        SigAction::new(SigHandler::SigAction(on_fault), SaFlags::SA_ONSTACK, SigSet::all());
    // SAFETY: the handler does only what is safe in one.
    let install = |fault| unsafe { sigaction(fault, &action) };
    EARLIER_ACTIONS
        .get_or_try_init(|| FAULTS.into_iter().map(install).collect::<nix::Result<_>>())?;
    Ok(())
}

extern "C" fn on_fault(number: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context, for the handler to change.
    let context = unsafe { &mut *context.cast::<libc::ucontext_t>() };
    let rip = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let [start, end, recovery] = CODE.get().map(i64::from);
    if (start..end).contains(rip) {
        *rip = recovery;
        return;
    }
    // The fault is this program's own. It will recur, and meet the earlier handler.
    let Some(actions) = EARLIER_ACTIONS.get() else { return };
    for (fault, action) in FAULTS.into_iter().zip(actions) {
        if fault as c_int == number {
            // SAFETY: that action was in place before.
            let _ = unsafe { sigaction(fault, action) };
        }
    }
}
