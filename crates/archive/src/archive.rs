use crate::file::Entries;
use crate::folder::Folder;
use crate::news::News;
use parking_lot::Mutex;

pub struct Archive {
    pub(crate) folder: Folder,
    /// The program's, and the JDK's.
    pub(crate) keys: [u128; 2],
    pub(crate) files: [Option<Entries>; 2],
    pub(crate) news: Mutex<News>,
}

impl Archive {
    /// Takes the keys of the program's file and of the JDK's. `None` if there is no folder that can be trusted.
    pub fn open(keys: [u128; 2]) -> Option<Archive> {
        let folder = Folder::locate().filter(Folder::is_usable)?;
        let files = keys.map(|key| Entries::open(&folder, key));
        Some(Archive { files, keys, folder, news: Mutex::default() })
    }

    /// Whether the program has run before.
    pub fn is_warm(&self) -> bool {
        self.files[0].is_some()
    }
}
