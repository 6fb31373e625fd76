/** What wasm-bindgen's generated script defines before `boot.js` runs. */
declare const wasm_bindgen: {
  (options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  initSync(options: { module: WebAssembly.Module }): unknown;
  startPage(spawnWorker: () => Worker): void;
  startWorker(): void;
};

/** The same for the crate in `web/loader`. */
declare const loader: {
  initSync(options: { module: ArrayBuffer }): unknown;
  unpack(packed: Uint8Array): Uint8Array<ArrayBuffer>;
};
