//! Lists the files that a visitor has picked or dropped, folders included.

use std::hash::{DefaultHasher, Hash, Hasher};

use js_sys::{Array, Promise, Reflect, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DataTransfer, File, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

use crate::protocol::Role;

/// This much of a file's start tells it from another of the same name, size and time.
const SAMPLE_BYTES: f64 = 65_536.0;

/// A file, a text or a folder.
#[derive(Clone, PartialEq)]
pub struct Item {
    pub name: String,
    pub role: Role,
    pub blobs: Vec<Blob>,
    /// For a folder, the path of each blob within it. A path past the last blob could not be opened.
    pub paths: Vec<String>,
    /// Equal for the same file or folder when it is added again. A text has none.
    pub identity: Option<u64>,
}

impl Item {
    pub fn text(name: &str, text: &str) -> Self {
        let blobs = vec![crate::browser::blob(text)];
        Self { name: name.to_owned(), role: Role::File, blobs, paths: Vec::new(), identity: None }
    }

    async fn new(name: String, role: Role, files: Vec<File>, paths: Vec<String>) -> Self {
        let mut hasher = DefaultHasher::new();
        (&name, role == Role::Rules).hash(&mut hasher);
        files.iter().for_each(|file| (file.size() as u64, file.last_modified() as u64).hash(&mut hasher));
        if let Some(Ok(start)) = files.first().map(|file| file.slice_with_f64_and_f64(0.0, SAMPLE_BYTES))
            && let Ok(bytes) = JsFuture::from(start.array_buffer()).await
        {
            Uint8Array::new(&bytes).to_vec().hash(&mut hasher);
        }
        Self { name, role, blobs: files.into_iter().map(Blob::from).collect(), paths, identity: Some(hasher.finish()) }
    }
}

/// What a picker gave: single files, or all the files of one folder.
pub async fn picked(files: Vec<File>, role: Role) -> Vec<Item> {
    let mut items = Vec::new();
    if role == Role::File {
        for file in files {
            items.push(Item::new(file.name(), role, vec![file], Vec::new()).await);
        }
    } else if let Some(first) = files.first() {
        let split = |file: &File| {
            let path = Reflect::get(file, &"webkitRelativePath".into()).ok()?.as_string()?;
            path.split_once('/').map(|(folder, inner)| (folder.to_owned(), inner.to_owned()))
        };
        let name = split(first).map_or_else(|| first.name(), |(folder, _)| folder);
        let paths = files.iter().map(|file| split(file).map_or_else(|| file.name(), |(_, inner)| inner)).collect();
        items.push(Item::new(name, role, files, paths).await);
    }
    items
}

/// A drop's items are gone once its event is over, so they are taken before the future first waits.
pub fn dropped(dragged: &DataTransfer) -> impl Future<Output = Vec<Item>> + use<> {
    let list = dragged.items();
    let taken: Vec<(Option<FileSystemEntry>, Option<File>)> = (0..list.length())
        .filter_map(|index| list.get(index))
        .map(|item| (item.webkit_get_as_entry().ok().flatten(), item.get_as_file().ok().flatten()))
        .collect();
    async move {
        let mut items = Vec::new();
        for (entry, file) in taken {
            match entry.filter(FileSystemEntry::is_directory) {
                Some(entry) => items.push(folder(entry).await),
                None => items.extend(picked(file.into_iter().collect(), Role::File).await),
            }
        }
        items
    }
}

async fn folder(root: FileSystemEntry) -> Item {
    let (name, mut waiting) = (root.name(), vec![(root, String::new())]);
    let (mut files, mut paths, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    while let Some((entry, path)) = waiting.pop() {
        if entry.is_directory() {
            let inner = |child: FileSystemEntry| {
                let path = if path.is_empty() { child.name() } else { format!("{path}/{}", child.name()) };
                (child, path)
            };
            match children(entry.unchecked_ref()).await {
                Ok(children) => waiting.extend(children.into_iter().map(inner)),
                Err(_) => unreadable.push(path),
            }
        } else {
            let entry: &FileSystemFileEntry = entry.unchecked_ref();
            let opening = Promise::new(&mut |resolve, reject| entry.file_with_callback_and_callback(&resolve, &reject));
            match JsFuture::from(opening).await {
                Ok(file) => {
                    files.push(file.unchecked_into());
                    paths.push(path);
                }
                Err(_) => unreadable.push(path),
            }
        }
    }
    paths.append(&mut unreadable);
    Item::new(name, Role::Folder, files, paths).await
}

async fn children(folder: &FileSystemDirectoryEntry) -> Result<Vec<FileSystemEntry>, JsValue> {
    let (reader, mut children) = (folder.create_reader(), Vec::new());
    loop {
        let reading = Promise::new(&mut |resolve, reject| {
            if let Err(error) = reader.read_entries_with_callback_and_callback(&resolve, &reject) {
                drop(reject.call1(&JsValue::NULL, &error));
            }
        });
        // A folder comes in batches, of which the last is empty.
        let batch: Array = JsFuture::from(reading).await?.unchecked_into();
        if batch.length() == 0 {
            return Ok(children);
        }
        children.extend(batch.iter().map(JsCast::unchecked_into));
    }
}
