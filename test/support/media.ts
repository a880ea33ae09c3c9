import { createHash } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";
import { PhotonImage } from "@silvia-odwyer/photon-node";

/** An image whose pixels are `colour(x, y)`, as [r, g, b, a]. Encode it with `get_bytes` (PNG) and its kin. */
export function picture(width, height, colour = () => [200, 30, 30, 255]) {
  const data = new Uint8Array(width * height * 4);
  for (let at = 0; at < width * height; at++) data.set(colour(at % width, Math.floor(at / width)), at * 4);
  return new PhotonImage(data, width, height);
}

/** A PNG whose header claims a size that its data does not have. */
export function pngClaiming(width, height) {
  const bytes = Buffer.from(picture(1, 1).get_bytes());
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  bytes.writeUInt32BE(crc32(bytes.subarray(12, 29)), 29);
  return bytes;
}

export const SCAN = Symbol("a page that is one picture");

/** A real PDF with a page for each text or SCAN. It is pure ASCII unless compressed. */
export function pdfOf(pages, { compressed = false, locked = false } = {}) {
  const stream = (dictionary, data) => `<< ${dictionary} /Length ${data.length} >>\nstream\n${data}\nendstream`;
  const drawing = (page) =>
    page === SCAN
      ? "612 0 0 792 0 0 cm /Scan Do"
      : `BT /Font 4 Tf 5 TL 20 780 Td ${page.replace(/[()\\]/g, "\\$&").replace(/^.*$/gm, "($&) Tj T*")} ET`;
  const resources = "/Resources << /Font << /Font 3 0 R >> /XObject << /Scan 4 0 R >> >>";
  const digest = (text) => createHash("sha256").update(text).digest("hex");
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${6 + 2 * index} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    stream("/Subtype /Image /Width 2 /Height 2 /ColorSpace /DeviceGray /BitsPerComponent 8", "AzzA"),
    `<< /Filter /Standard /V 1 /R 2 /P -4 /O <${digest("owner")}> /U <${digest("user")}> >>`,
    ...pages.flatMap((page, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] ${resources} /Contents ${7 + 2 * index} 0 R >>`,
      compressed
        ? stream("/Filter /FlateDecode", deflateSync(drawing(page)).toString("latin1"))
        : stream("", drawing(page)),
    ]),
  ];
  let body = `%PDF-1.4\n${compressed ? "%\xe2\xe3\0\0\n" : ""}`;
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const lock = locked ? "/Encrypt 5 0 R /ID [<00> <00>]" : "";
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${lock} >>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(body + table + trailer, "latin1");
}
