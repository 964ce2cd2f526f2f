//! Ends a replay when translated code faults, as it does where the guest is about to.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};

use super::CodeAddress;

const FAULTS: [Signal; 4] = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGFPE, Signal::SIGILL];
const HANDLER_STACK_SIZE: usize = 256 << 10;

static EARLIER_ACTIONS: OnceLock<nix::Result<Vec<SigAction>>> = OnceLock::new();

thread_local! {
    /// The bounds of this thread's translated code, and where it goes on after a fault.
    static CODE: Cell<[CodeAddress; 3]> = const { Cell::new([0; 3]) };
}

/// While this lives, the thread that made it takes no signals but faults, and takes those on a
/// stack of their own. A handler on the usual stack would write where the guest's `rsp` points.
pub struct Guard {
    _stack: Box<[u8]>,
    earlier_stack: libc::stack_t,
    earlier_mask: SigSet,
}

impl Guard {
    pub fn new(code: Range<CodeAddress>, recovery: CodeAddress) -> io::Result<Self> {
        EARLIER_ACTIONS.get_or_init(install_handler).as_ref().map_err(|&errno| errno)?;
        CODE.set([code.start, code.end, recovery]);

        let mut blocked = SigSet::all();
        FAULTS.into_iter().for_each(|fault| blocked.remove(fault));
        let earlier_mask = blocked.thread_swap_mask(SigmaskHow::SIG_SETMASK)?;

        let mut stack = vec![0; HANDLER_STACK_SIZE].into_boxed_slice();
        let ours =
            libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
        let mut earlier_stack = ours;
        // SAFETY: the stack lives until `drop` has put the earlier one back.
        Errno::result(unsafe { libc::sigaltstack(&ours, &mut earlier_stack) })?;
        Ok(Self { _stack: stack, earlier_stack, earlier_mask })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        CODE.set([0; 3]);
        // SAFETY: this restores what the thread had, and the guard cannot change threads.
        unsafe { libc::sigaltstack(&self.earlier_stack, std::ptr::null_mut()) };
        let _ = self.earlier_mask.thread_set_mask();
    }
}

fn install_handler() -> nix::Result<Vec<SigAction>> {
    let action =
        SigAction::new(SigHandler::SigAction(on_fault), SaFlags::SA_ONSTACK, SigSet::all());
    // SAFETY: the handler does only what is safe in one.
    FAULTS.into_iter().map(|fault| unsafe { sigaction(fault, &action) }).collect()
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
    let Some(Ok(actions)) = EARLIER_ACTIONS.get() else { return };
    for (fault, action) in FAULTS.into_iter().zip(actions) {
        if fault as c_int == number {
            // SAFETY: that action was in place before.
            let _ = unsafe { sigaction(fault, action) };
        }
    }
}
