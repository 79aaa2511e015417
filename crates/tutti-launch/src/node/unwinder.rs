//! Walks the stack of a stopped thread of another process, by the tables that exceptions use.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use addr2line::gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, NativeEndian, Register, RegisterRule, UnwindContext, UnwindSection,
    Vendor,
};
use object::elf::{FileHeader64, PT_GNU_EH_FRAME, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use tutti_boot::stack::{CodeFrame, MAX_FRAMES, Mappings};

use crate::sys::tracing::{Registers, STACK_POINTER};

/// The headers of a file are within so many bytes of its start.
const HEADERS_LEN: u64 = 4096;
const MAX_TABLE_LEN: u64 = 64 << 20;
const IS_ARM: bool = cfg!(target_arch = "aarch64");
/// With pointer authentication, a return address has a signature in its upper bits, and the tables say so.
const ADDRESS_MASK: u64 = if IS_ARM { (1 << 48) - 1 } else { u64::MAX };

#[derive(Default)]
pub struct Unwinder {
    /// By file. Ranks mostly have the same ones.
    tables: HashMap<String, Option<Tables>>,
}

/// A file's `.eh_frame_hdr` and `.eh_frame`. Their addresses count from the start of the file.
struct Tables {
    index: Vec<u8>,
    entries: Vec<u8>,
    bases: BaseAddresses,
}

struct Process {
    memory: File,
    mappings: Mappings,
}

impl Unwinder {
    /// As many frames as can be found, innermost first.
    pub fn unwind(&mut self, pid: u32, mut registers: Registers) -> Vec<CodeFrame> {
        let Ok(memory) = File::open(format!("/proc/{pid}/mem")) else { return Vec::new() };
        let process = Process { memory, mappings: Mappings::of(pid) };
        // All other addresses are those to return to, so whoever reads them looks just before each.
        registers.address = registers.address.wrapping_add(1);
        let mut frames = Vec::new();
        while frames.len() < MAX_FRAMES && registers.address != 0 {
            let frame = process.mappings.locate(registers.address);
            let base = registers.address - frame.offset;
            let tables = self.tables.entry(frame.file.clone()).or_insert_with(|| Tables::read(&process, base));
            let caller = tables.as_ref().and_then(|tables| tables.caller(&process, frame.offset, &registers));
            frames.push(frame);
            let Some(caller) = caller else { break };
            registers = caller;
        }
        frames
    }
}

impl Tables {
    /// From memory, which also has the kernel's code, and files that have since been deleted.
    fn read(process: &Process, base: u64) -> Option<Tables> {
        let endian = object::NativeEndian;
        let start = process.bytes(base, HEADERS_LEN)?;
        let headers = FileHeader64::parse(&*start).ok()?.program_headers(endian, &*start).ok()?;
        let find = |kind| headers.iter().find(|header| header.p_type(endian) == kind);
        let first = find(PT_LOAD)?;
        let linked_start = first.p_vaddr(endian).checked_sub(first.p_offset(endian))?;
        let header = find(PT_GNU_EH_FRAME)?;
        let index_offset = header.p_vaddr(endian).checked_sub(linked_start)?;
        let index = process.bytes(base.checked_add(index_offset)?, header.p_memsz(endian))?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index_offset);
        let entries_offset =
            EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()?;
        let address = base.checked_add(entries_offset)?;
        let entries = process.bytes(address, process.mappings.extent(address)?.end - address)?;
        Some(Tables { index, entries, bases: bases.set_eh_frame(entries_offset) })
    }

    /// The registers of the function that has called the one at `offset`.
    fn caller(&self, process: &Process, offset: u64, registers: &Registers) -> Option<Registers> {
        let offset = offset.checked_sub(1)?;
        let index = EhFrameHdr::new(&self.index, NativeEndian).parse(&self.bases, 8).ok()?;
        let mut entries = EhFrame::new(&self.entries, NativeEndian);
        entries.set_vendor(if IS_ARM { Vendor::AArch64 } else { Vendor::Default });
        let entry = index.table()?.fde_for_address(&entries, &self.bases, offset, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&entries, &self.bases, &mut context, offset).ok()?;
        let value_of = |register: Register| registers.values.get(usize::from(register.0)).copied();
        let frame = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => value_of(*register)?.checked_add_signed(*offset)?,
            CfaRule::Expression(_) => return None,
        };
        let mut caller = Registers { address: 0, values: registers.values };
        caller.values[STACK_POINTER] = frame;
        for (register, rule) in row.registers() {
            let value = match rule {
                RegisterRule::Offset(offset) => process.word(frame.checked_add_signed(*offset)?)?,
                RegisterRule::Register(other) => value_of(*other)?,
                _ => 0,
            };
            if let Some(place) = caller.values.get_mut(usize::from(register.0)) {
                *place = value;
            }
        }
        // It is left zero, so that the walk ends at a function that has no rule for it, as the outermost has none.
        let link = usize::from(entry.cie().return_address_register().0);
        caller.address = std::mem::take(caller.values.get_mut(link)?) & ADDRESS_MASK;
        Some(caller)
    }
}

impl Process {
    fn bytes(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len.min(MAX_TABLE_LEN) as usize];
        self.memory.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }
}
