//! Replays small programs in a made-up address space.

use iced_x86::IcedError;
use iced_x86::Register::{self, RAX, RBX, RCX, RDI, RDX, RSI, RSP};
use iced_x86::code_asm::*;

use super::*;

const BASE: u64 = 0x7f00_0000_0000;
const CODE: u64 = BASE;
const DATA: u64 = BASE + 4 * PAGE;
const STACK: u64 = BASE + 16 * PAGE;
const PAGE: u64 = PAGE_SIZE as u64;

struct Space(Vec<u8>);

impl Source for Space {
    fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
        let rest = self.0.get(address.wrapping_sub(BASE) as usize..).unwrap_or_default();
        let length = rest.len().min(buffer.len());
        buffer[..length].copy_from_slice(&rest[..length]);
        length
    }
}

impl Space {
    /// The code ends in a system call. Each byte of the data is the low byte of its address.
    fn of(write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>) -> Self {
        let mut code = CodeAssembler::new(64).unwrap();
        write(&mut code).and_then(|()| code.syscall()).unwrap();
        let code = code.assemble(CODE).unwrap();
        let mut bytes: Vec<u8> = (BASE..STACK).map(|address| address as u8).collect();
        bytes[..code.len()].copy_from_slice(&code);
        Self(bytes)
    }
}

struct Machine {
    replayer: Replayer,
    trace: Vec<Step>,
    code: Code,
    time: Duration,
}

impl Machine {
    fn new() -> Self {
        let time = Duration::from_secs(3600);
        Self { replayer: Replayer::new().unwrap(), trace: Vec::new(), code: Code::Fixed, time }
    }

    fn after(write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>) -> Self {
        let mut machine = Self::new();
        machine.run(&Space::of(write), LayoutId(0), 1 << 20);
        machine
    }

    /// Starts with `rbx` and `fs` at the data.
    fn run(&mut self, memory: &dyn Source, layout: LayoutId, steps: usize) {
        let mut vector = [0; VECTOR_STATE_SIZE];
        vector[24..26].copy_from_slice(&0x1f80_u16.to_le_bytes());
        let mut start = Registers { general: [0; 16], rip: CODE, flags: 0, fs_base: DATA, vector };
        start.general[RBX.number()] = DATA;
        start.general[RSP.number()] = STACK;
        let code_at = |address| (CODE..DATA).contains(&address).then_some(self.code);
        let guest = Guest { memory, layout, code_at: &code_at };
        let mut limit = Limit::new(steps, self.time);
        self.trace.clear();
        self.replayer.run(&guest, &start, &mut limit, &mut self.trace);
    }

    fn get(&mut self, register: Register) -> u64 {
        self.replayer.arena.general()[register.number()]
    }

    fn endings(&self) -> Vec<Ending> {
        self.trace.iter().map(|step| self.replayer.blocks()[step.block.index()].ending).collect()
    }
}

fn collatz(code: &mut CodeAssembler) -> Result<(), IcedError> {
    let [mut top, mut odd, mut next] = [(); 3].map(|()| code.create_label());
    code.mov(qword_ptr(rbx), 27)?;
    code.set_label(&mut top)?;
    code.test(byte_ptr(rbx), 1)?;
    code.jnz(odd)?;
    code.shr(qword_ptr(rbx), 1)?;
    code.jmp(next)?;
    code.set_label(&mut odd)?;
    code.imul_3(rax, qword_ptr(rbx), 3)?;
    code.inc(rax)?;
    code.mov(qword_ptr(rbx), rax)?;
    code.set_label(&mut next)?;
    code.inc(rdx)?;
    code.cmp(qword_ptr(rbx), 1)?;
    code.jne(top)
}

#[test]
fn branches_follow_the_data_and_a_second_replay_starts_afresh() {
    let (mut machine, space) = (Machine::new(), Space::of(collatz));
    machine.run(&space, LayoutId(0), 1 << 20);
    assert_eq!(machine.get(RDX), 111);
    // A test and a branch each round, one more for each of the 70 even numbers, and the end.
    assert_eq!(machine.trace.len(), 2 * 111 + 70 + 1);

    let first = machine.trace.clone();
    machine.run(&space, LayoutId(0), 1 << 20);
    assert_eq!(machine.trace, first);
}

#[test]
fn an_endless_loop_ends_at_the_limit_and_its_turns_differ() {
    let space = Space::of(|code| {
        let mut top = code.create_label();
        code.set_label(&mut top)?;
        code.inc(r9)?;
        code.jmp(top)
    });
    let mut machine = Machine::new();
    machine.run(&space, LayoutId(0), 5000);
    let digests: rustc_hash::FxHashSet<_> = machine.trace.iter().map(|step| step.digest).collect();
    assert_eq!((machine.trace.len(), digests.len()), (5000, 5000));
}

#[test]
fn calls_return_to_their_callers() {
    let mut machine = Machine::after(|code| {
        let [mut callee, mut end] = [(); 2].map(|()| code.create_label());
        code.call(callee)?;
        code.lea(rsi, ptr(callee))?;
        code.call(rsi)?;
        code.push(rsi)?;
        code.call(qword_ptr(rsp))?;
        code.pop(rdi)?;
        code.jmp(end)?;
        code.set_label(&mut callee)?;
        code.push(rbp)?;
        code.mov(rbp, rsp)?;
        code.push(-5)?;
        code.add(rax, qword_ptr(rbp - 8))?;
        code.leave()?;
        code.ret()?;
        code.set_label(&mut end)
    });
    use Ending::*;
    assert_eq!(machine.endings(), [Call, Return, Call, Return, Call, Return, Other, SystemCall]);
    assert_eq!([machine.get(RAX), machine.get(RSP)], [-15_i64 as u64, STACK]);
    assert_eq!(machine.get(RDI), machine.get(RSI));
}

#[test]
fn flags_outlive_memory_operands_and_the_ends_of_blocks() {
    let mut machine = Machine::after(|code| {
        let mut next = code.create_label();
        code.mov(eax, i32::MIN)?;
        code.add(eax, eax)?;
        code.mov(rsi, qword_ptr(rbx))?;
        code.jmp(next)?;
        code.set_label(&mut next)?;
        code.push(rsi)?;
        code.seto(cl)?;
        code.setz(ch)?;
        code.adc(dl, byte_ptr(rbx + 4))
    });
    assert_eq!([machine.get(RCX), machine.get(RDX)], [0x0101, 5]);
}

#[test]
fn operands_may_straddle_pages_in_any_order() {
    let mut machine = Machine::after(|code| {
        code.mov(byte_ptr(rbx + 2 * PAGE), 0xaa)?;
        code.mov(byte_ptr(rbx + (PAGE - 1)), 0xbb)?;
        code.mov(eax, dword_ptr(rbx + (2 * PAGE - 2)))?;
        code.mov(word_ptr(rbx + (PAGE - 2)), ax)?;
        code.mov(ecx, dword_ptr(rbx + (PAGE - 2)))?;
        code.mov(edx, dword_ptr(rbx + (2 * PAGE - 1)))
    });
    let values = [RAX, RCX, RDX].map(|register| machine.get(register));
    assert_eq!(values, [0x01aa_fffe, 0x0100_fffe, 0x0201_aaff]);
}

#[test]
fn thread_local_vector_locked_and_high_byte_operands_work() {
    let mut machine = Machine::after(|code| {
        code.mov(ah, byte_ptr(7).fs())?;
        code.movaps(xmm1, xmmword_ptr(rbx + 16))?;
        code.paddb(xmm1, xmmword_ptr(rbx + (PAGE + 32)))?;
        code.mov(ecx, 3)?;
        code.lock().xadd(dword_ptr(rbx + 2 * PAGE), ecx)?;
        code.mov(esi, dword_ptr(rbx + 2 * PAGE))?;
        code.movd(edx, xmm1)
    });
    let values = [RAX, RCX, RSI, RDX].map(|register| machine.get(register));
    assert_eq!(values, [0x0700, 0x0302_0100, 0x0302_0103, 0x3634_3230]);
}

#[test]
fn repeated_stores_and_copies_are_part_of_one_step() {
    let mut machine = Machine::after(|code| {
        code.lea(rdi, ptr(rbx + 1))?;
        code.mov(eax, 0x1234)?;
        code.mov(ecx, 3000)?;
        code.rep().stosw()?;
        code.mov(rsi, rbx)?;
        code.mov(ecx, 6001)?;
        code.rep().movsb()?;
        code.mov(edx, dword_ptr(rdi - 3))
    });
    assert_eq!(machine.trace.len(), 1);
    let values = [RCX, RSI, RDI, RDX].map(|register| machine.get(register));
    assert_eq!(values, [0, DATA + 6001, DATA + 12002, 0xe212_3412]);
}

#[test]
fn a_gather_loads_the_selected_elements_across_pages() {
    if !is_x86_feature_detected!("avx2") {
        return;
    }
    let mut machine = Machine::after(|code| {
        // Indices of 0, 1, 2 and 3 pages, less one byte, and a mask without the third element.
        for (lane, mask) in [-1, -1, 0, -1].into_iter().enumerate() {
            code.mov(dword_ptr(rbx + 4 * lane), lane as i32 * PAGE as i32 - 1)?;
            code.mov(qword_ptr(rbx + (32 + 8 * lane)), mask)?;
        }
        code.vmovdqu(xmm9, xmmword_ptr(rbx))?;
        code.vmovdqu(ymm2, ymmword_ptr(rbx + 32))?;
        code.vpcmpeqd(ymm0, ymm0, ymm0)?;
        code.vpgatherdq_3(ymm0, ptr(rbx + xmm9 + PAGE), ymm2)?;
        code.vmovdqu(ymmword_ptr(rbx), ymm0)?;
        code.vpmovmskb(eax, ymm2)?;
        [rcx, rdx, rsi, rdi]
            .into_iter()
            .zip(0..)
            .try_for_each(|(to, lane)| code.mov(to, qword_ptr(rbx + 8 * lane)))
    });
    let loaded = 0x0605_0403_0201_00ff;
    let values = [RAX, RCX, RDX, RSI, RDI].map(|register| machine.get(register));
    assert_eq!(values, [0, loaded, loaded, u64::MAX, loaded]);
}

#[test]
fn a_masked_operand_may_reach_past_the_last_page() {
    if !is_x86_feature_detected!("avx2") {
        return;
    }
    let mut machine = Machine::after(|code| {
        code.mov(eax, -1)?;
        code.vmovd(xmm1, eax)?;
        code.vpmaskmovd(ymm0, ymm1, ymmword_ptr(rsp - 4))?;
        code.vmovd(ecx, xmm0)?;
        code.mov(rdi, rbx)?;
        code.vmaskmovdqu(xmm0, xmm1)?;
        code.mov(rdx, qword_ptr(rbx))
    });
    let values = [RCX, RDX, RDI].map(|register| machine.get(register));
    assert_eq!(values, [0xfffe_fdfc, 0x0706_0504_fffe_fdfc, DATA]);
}

#[test]
fn what_only_the_real_thread_can_do_ends_the_trace() {
    type Obstacle = fn(&mut CodeAssembler) -> Result<(), IcedError>;
    let obstacles: [(&str, Obstacle); 10] = [
        ("system call", |code| code.syscall()),
        ("processor's identity", |code| code.cpuid()),
        ("spin loop", |code| code.pause()),
        ("trap", |code| code.ud2()),
        ("segment change", |code| code.wrfsbase(rax)),
        ("unbounded operand", |code| code.bts(qword_ptr(rbx), rsp)),
        ("null pointer", |code| code.mov(rax, qword_ptr(rcx))),
        ("division by zero", |code| code.div(rcx)),
        ("misaligned vector", |code| code.rcpps(xmm0, xmmword_ptr(rbx + 1))),
        ("jump to data", |code| code.jmp(rbx)),
    ];
    let mut machine = Machine::new();
    for (index, (name, obstacle)) in obstacles.into_iter().enumerate() {
        let space = Space::of(|code| {
            code.mov(r8d, 1)?;
            obstacle(code)?;
            code.mov(r8d, 2)
        });
        machine.run(&space, LayoutId(index), 100);
        assert_eq!((machine.trace.len(), machine.get(Register::R8)), (1, 1), "{name}");
    }
}

#[test]
fn generated_code_may_change_between_replays() {
    let mut machine = Machine { code: Code::Generated, ..Machine::new() };
    for value in [1, 1, 2] {
        let space = Space::of(|code| {
            let [mut callee, mut end] = [(); 2].map(|()| code.create_label());
            code.call(callee)?;
            code.add(edx, value)?;
            code.jmp(end)?;
            code.set_label(&mut callee)?;
            code.mov(edx, 10 * value)?;
            code.ret()?;
            code.set_label(&mut end)
        });
        machine.run(&space, LayoutId(0), 100);
        assert_eq!(machine.get(RDX), 11 * value as u64);
    }
    assert_eq!(machine.replayer.blocks().len(), 4 + 2, "only the changed blocks are new");
}

#[test]
fn a_process_that_has_died_spoils_nothing_for_its_siblings() {
    let mut machine = Machine::new();
    machine.run(&Space(Vec::new()), LayoutId(0), 1000);
    assert_eq!(machine.trace, []);
    machine.run(&Space::of(collatz), LayoutId(0), 1000);
    assert_eq!(machine.get(RDX), 111);
}

#[test]
fn a_full_arena_ends_traces_until_room_is_made() {
    let (mut machine, space) = (Machine::new(), Space::of(collatz));
    machine.run(&space, LayoutId(0), 1000);
    let first = machine.trace.clone();
    assert!(!machine.replayer.make_room());

    machine.replayer.arena.use_up_room();
    machine.run(&space, LayoutId(1), 1000);
    assert_eq!(machine.trace, []);
    assert!(machine.replayer.make_room() && machine.replayer.blocks().is_empty());
    machine.run(&space, LayoutId(1), 1000);
    assert_eq!(machine.trace, first);
}

/// The registers point into this process, so a store that got through would be seen.
#[test]
fn random_code_leaves_this_process_alone() {
    let canary = std::hint::black_box(vec![0x55_u8; 1 << 16]);
    let target = canary.as_ptr().addr() as u64 + (1 << 15);
    let (mut machine, mut random) = (Machine::new(), fastrand::Rng::with_seed(1));
    let mut steps = 0;
    for layout in 0..3000 {
        let mut space = Space::of(|code| {
            [rax, rcx, rdx, rsp, rbp, rsi, rdi].into_iter().try_for_each(|to| code.mov(to, target))
        });
        random.fill(&mut space.0[70..200]);
        machine.run(&space, LayoutId(layout), 50);
        steps += machine.trace.len();
    }
    assert!(steps > 3000, "some of the code has to branch");
    assert!(std::hint::black_box(&canary).iter().all(|&byte| byte == 0x55));
}

#[test]
fn a_long_fill_ends_with_the_time() {
    /// Each read takes a millisecond.
    struct Slow(Space);
    impl Source for Slow {
        fn read(&self, address: u64, buffer: &mut [u8]) -> usize {
            let mut time = Allowance::new(Duration::from_millis(1));
            while !time.is_spent() {}
            self.0.read(address, buffer)
        }
    }
    let space = Space::of(|code| {
        code.mov(rdi, rbx)?;
        code.mov(rcx, STACK - DATA)?;
        code.rep().stosb()
    });
    let mut machine = Machine { time: Duration::from_millis(4), ..Machine::new() };
    machine.run(&Slow(space), LayoutId(0), 100);
    assert!(machine.replayer.unusual_pages() <= 4, "of 12 pages");
}
