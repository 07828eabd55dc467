//! What a guest imports. Outside WebAssembly, the log is stderr and there is no host.

/// Writes a line to the host's log.
pub fn log(line: &str) {
    #[cfg(not(target_arch = "wasm32"))]
    eprintln!("{line}");
    #[cfg(target_arch = "wasm32")]
    {
        #[link(wasm_import_module = "wasi_snapshot_preview1")]
        extern "C" {
            fn fd_write(fd: u32, vectors: *const [usize; 2], count: usize, written: *mut usize) -> u32;
        }
        let vectors = [line, "\n"].map(|part| [part.as_ptr() as usize, part.len()]);
        // SAFETY: each vector is the address and length of a live string.
        unsafe { fd_write(2, vectors.as_ptr(), vectors.len(), &mut 0) };
    }
}

#[cfg(target_arch = "wasm32")]
pub(crate) fn ask_host(request: &[u8]) -> Vec<u8> {
    #[link(wasm_import_module = "ganglion_v1")]
    extern "C" {
        #[link_name = "call"]
        fn host_call(address: *const u8, size: usize) -> usize;
        #[link_name = "read"]
        fn host_read(address: *mut u8);
    }
    // SAFETY: the host reads the request, and then writes as many bytes as it said that it would.
    unsafe {
        let mut answer = vec![0; host_call(request.as_ptr(), request.len())];
        if !answer.is_empty() {
            host_read(answer.as_mut_ptr());
        }
        answer
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn ask_host(_: &[u8]) -> Vec<u8> {
    panic!("there is no host outside WebAssembly: use module::TestHost")
}
