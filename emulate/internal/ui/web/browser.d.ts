// Browsers have this, and the library of TypeScript 4 does not.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "gzip");
}
