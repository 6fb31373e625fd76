//! Facts about addresses of code.

use super::kinds;

kinds! {
    /// A place in a file's code, as the kernel's line or a frame of the faulting thread gives it.
    #[derive(Default)]
    CodeAddress {
        file: String,
        /// From the start of the mapping if there is a `mapping_size`, else from the `symbol`, else from the file's base.
        offset: u64,
        mapping_size: Option<u64>,
        symbol: Option<String>,
        /// The address's remainder in its page, which does not depend on where the file was loaded.
        page_offset: Option<u64>,
        file_offset: Option<u64>,
        build_id: Option<String>,
        /// The thread stopped here. Otherwise a call returns here.
        is_stop: bool,
    }

    /// The build id of a file that a crashed process had loaded.
    BuildId { file: String, id: String }
}
