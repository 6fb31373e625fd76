// Starts the WebAssembly module. The page runs this script, then runs it again in each worker.

/**
 * @param {string} base64
 * @returns {Uint8Array<ArrayBuffer>}
 */
function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) {
    bytes[at] = text.charCodeAt(at);
  }
  return bytes;
}

/**
 * The browser unpacks the small loader, and the loader unpacks the module.
 * @param {string[]} embedded
 * @returns {Promise<WebAssembly.Module>}
 */
async function compileEmbeddedModule([packedLoader, packedModule]) {
  const unpacked = new Blob([bytesOf(packedLoader)]).stream().pipeThrough(new DecompressionStream("gzip"));
  loader.initSync({ module: await new Response(unpacked).arrayBuffer() });
  return WebAssembly.compile(loader.unpack(bytesOf(packedModule)));
}

/**
 * @param {string} ownSource
 * @returns {Promise<void>}
 */
async function startPage(ownSource) {
  const url = URL.createObjectURL(new Blob([ownSource], { type: "text/javascript" }));
  /** @param {string[] | WebAssembly.Module} task */
  const spawn = (task) => {
    const worker = new Worker(url);
    worker.postMessage(task);
    return worker;
  };
  // Unpacking takes long enough to stall a page.
  const unpacker = spawn(["loader", "module"].map((id) => document.getElementById(id)?.textContent ?? ""));
  /** @type {WebAssembly.Module | string} */
  const module = await new Promise((resolve) => {
    unpacker.onmessage = (event) => resolve(event.data);
    unpacker.onerror = (event) => resolve(event.message ?? "no worker");
  });
  unpacker.terminate();
  if (typeof module === "string") {
    throw new Error(module);
  }
  await wasm_bindgen({ module_or_path: module });
  wasm_bindgen.startPage(() => spawn(module));
}

/** @param {MessageEvent<string[] | WebAssembly.Module>} event */
function startWorker({ data }) {
  if (Array.isArray(data)) {
    compileEmbeddedModule(data)
      .catch(String)
      .then((outcome) => postMessage(outcome));
  } else {
    wasm_bindgen.initSync({ module: data });
    wasm_bindgen.startWorker();
  }
}

/** @param {unknown} error */
function explainFailure(error) {
  document.body.textContent = `whyfail needs Chrome 111, Firefox 113, Safari 16.4 or later, with WebAssembly on. · 需要这些浏览器的上述或更新版本，并启用 WebAssembly。 (${error})`;
}

if (typeof document === "undefined") {
  addEventListener("message", startWorker, { once: true });
} else {
  const ownSource = document.currentScript?.textContent ?? "";
  addEventListener("DOMContentLoaded", () => startPage(ownSource).catch(explainFailure));
}
