//! Class files that an earlier run has inflated, by the hash of their deflated bytes. They come from the class image, so
//! only what a program goes on to define is kept, and none of its data.

use davit_runtime::base::prebuilt::Deflated;
use davit_runtime::base::stats;
use davit_runtime::model::ClassBytes;
use davit_runtime::vm;
use std::cell::Cell;
use twox_hash::XxHash3_128;

const MAGIC: [u8; 4] = 0xcafe_babe_u32.to_be_bytes();
/// No larger input is hashed. Jars give their inflater at most this much at once.
const LARGEST: usize = 64 << 10;

thread_local! {
    /// The class file that the thread has inflated last, by its `content`.
    static LAST: Cell<Option<(u128, Deflated)>> = const { Cell::new(None) };
}

/// What is known of one stream.
pub enum Memo {
    Untouched,
    /// The stream is no class file, or has a header or a dictionary.
    Off,
    Recording(Box<Recording>),
    /// The output comes from the cache, and zlib sees nothing.
    Recalled {
        class: &'static [u8],
        given: usize,
        unread: usize,
    },
}

#[derive(Default)]
pub struct Recording {
    input: XxHash3_128,
    output: XxHash3_128,
    read: usize,
}

impl Memo {
    pub fn new(has_header: bool) -> Memo {
        if has_header { Memo::Off } else { Memo::Untouched }
    }

    /// Stands in for zlib if it can. Gives the bytes read and written, and whether the stream has ended.
    pub fn recall(&mut self, input: &[u8], output: &mut [u8]) -> Option<(usize, usize, bool)> {
        if matches!(self, Memo::Untouched) && (1..=LARGEST).contains(&input.len()) {
            let (class, content, deflated) = vm().prebuilt.get()?.inflate(Deflated::hash_of(input))?;
            LAST.set(Some((content, deflated)));
            stats::CLASS_FILES_REUSED.add(1);
            *self = Memo::Recalled { class, given: 0, unread: deflated.length as usize };
        }
        let Memo::Recalled { class, given, unread } = self else { return None };
        let written = output.len().min(class.len() - *given);
        output[..written].copy_from_slice(&class[*given..][..written]);
        *given += written;
        // The last byte is left until the output has been taken, so that the stream does not seem to need more input.
        let has_given_all = *given == class.len();
        let read = input.len().min(*unread - usize::from(!has_given_all));
        *unread -= read;
        Some((read, written, *unread == 0))
    }

    /// zlib has turned the first `read` bytes of the input into this output.
    pub fn record(&mut self, input: &[u8], read: usize, output: &[u8], has_ended: bool) {
        if matches!(self, Memo::Untouched) && !input.is_empty() {
            let is_class = output.starts_with(&MAGIC) && input.len() <= LARGEST && vm().archive.get().is_some();
            *self = if is_class { Memo::Recording(Box::default()) } else { Memo::Off };
        }
        let Memo::Recording(recording) = self else { return };
        recording.input.write(if has_ended { input } else { &input[..read] });
        recording.output.write(output);
        recording.read += read;
        if has_ended {
            let deflated = Deflated { hash: recording.input.finish_128().to_le_bytes(), length: recording.read as u32 };
            LAST.set((recording.read <= LARGEST).then_some((recording.output.finish_128(), deflated)));
            *self = Memo::Off;
        }
    }
}

/// The program is defining this class.
pub fn note_origin(bytes: &mut ClassBytes) {
    bytes.deflated = LAST.get().filter(|last| !bytes.is_from_image && last.0 == bytes.content()).map(|last| last.1);
}
