// Reading what Python sends. parts.py writes it.
const ARRAY_TYPES = { f4: Float32Array, f8: Float64Array, i4: Int32Array, u2: Uint16Array };

function bytesOf(raw) {
  if (typeof raw !== "string") {
    return raw.buffer.slice(raw.byteOffset, raw.byteOffset + raw.byteLength);
  }
  const letters = atob(raw);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes.buffer;
}

/** A part with its packed arrays made into typed arrays. */
export function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return typeof value[0] === "object" ? value.map(unpack) : value;
  if ("dtype" in value) return new ARRAY_TYPES[value.dtype](bytesOf(value.bytes));
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, unpack(inner)]));
}

/** The dots at the far ends of a dot's strongest edges, the strongest first. */
export function endsOf(edges, dot) {
  return edges ? edges.ends.subarray(edges.starts[dot], edges.starts[dot + 1]) : [];
}
