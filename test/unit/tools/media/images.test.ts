import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text as readText } from "node:stream/consumers";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, onTestFinished, test } from "vitest";
import { storeImage } from "../../../../src/tools/media/images.ts";
import { upright } from "../../../../src/tools/media/pixels.ts";
import { callResults, engineWith } from "../../../support/engine.ts";
import { picture, pngClaiming } from "../../../support/media.ts";
import { scratch } from "../../../support/scratch.ts";
import { calls, promptText, read } from "../../../support/scripted-model.ts";

const small = picture(40, 30).get_bytes();
const base64 = Buffer.from(small).toString("base64");

async function stored(bytes) {
  const output = scratch();
  const ref = await storeImage(bytes, output.dir);
  const file = output.bytes(path.basename(ref.path));
  const image = PhotonImage.new_from_byteslice(file);
  const size = [image.get_width(), image.get_height()];
  const pixel = (x, y) => [
    ...image
      .get_raw_pixels()
      .slice((y * size[0] + x) * 4)
      .slice(0, 3),
  ];
  return { ...ref, file, size, pixel };
}

test("scales a large image down once, and leaves one that fits as it is", async () => {
  const once = await stored(picture(2560, 400).get_bytes());
  expect(once).toMatchObject({ size: [1280, 200], mimeType: "image/png" });
  expect(once.pixel(600, 100)).toEqual([200, 30, 30]);
  expect((await stored(once.file)).file.equals(once.file)).toBe(true);
});

test("brings a heavy image under 1 MB, with white for what was transparent", async () => {
  const noise = createHash("shake256", { outputLength: 900 * 900 * 3 })
    .update("seed")
    .digest();
  const colour = (x, y) => (y < 32 ? [0, 0, 0, 0] : [...noise.subarray((y * 900 + x) * 3, (y * 900 + x + 1) * 3), 255]);
  const image = await stored(picture(900, 900, colour).get_bytes());
  expect(image).toMatchObject({ size: [900, 900], mimeType: "image/jpeg" });
  expect(image.file.length).toBeLessThanOrEqual(1_000_000);
  expect(Math.min(...image.pixel(5, 5))).toBeGreaterThan(250);
});

test.each([
  ["WebP", picture(8, 8).get_bytes_webp()],
  ["GIF", Buffer.from("47494638396101000100800000ff00000000002c00000000010001000002024401003b", "hex")],
  [
    "BMP",
    Buffer.from(
      `424d3a00000000000000360000002800000001000000010000000100180000000000${"00".repeat(20)}0000ff00`,
      "hex",
    ),
  ],
])("turns %s, which not every provider takes, into PNG", async (_, bytes) => {
  expect((await stored(bytes)).mimeType).toBe("image/png");
});

test("stands a photograph upright", async () => {
  const jpeg = picture(64, 32, (x) => (x < 32 ? [255, 0, 0, 255] : [0, 0, 255, 255])).get_bytes_jpeg(90);
  const turnClockwise = Buffer.from("ffe100224578696600004d4d002a00000008000101120003000000010006000000000000", "hex");
  const image = await stored(Buffer.concat([jpeg.slice(0, 2), turnClockwise, jpeg.slice(2)]));
  expect(image.size).toEqual([32, 64]);
  expect(image.pixel(16, 4)[0]).toBeGreaterThan(200);
});

test("knows all eight orientations", () => {
  const pixels = { data: new Uint8Array(new Uint32Array([1, 2, 3, 4, 5, 6]).buffer), width: 3, height: 2 };
  const turned = [1, 2, 3, 4, 5, 6, 7, 8].map((way) => new Uint32Array(upright(pixels, way).data.buffer).join(""));
  expect(turned).toEqual(["123456", "321654", "654321", "456123", "142536", "415263", "635241", "362514"]);
});

const stripes = picture(200, 200, (x, y) => [x, y, x * y, 255]);
test.each([
  ["half a PNG", stripes.get_bytes().slice(0, 300), "image.damaged"],
  ["half a JPEG", stripes.get_bytes_jpeg(90).slice(0, 2000), "image.damaged"],
  ["a bare signature", small.slice(0, 8), "image.damaged"],
  ["a header that claims billions of pixels", pngClaiming(60_000, 60_000), "image.too_large"],
  ["a file over 20 MB", Buffer.concat([small, Buffer.alloc(21 * 2 ** 20)]), "image.too_large"],
  ["HEIC", Buffer.from("\0\0\0\x18ftypheic"), "image.unsupported"],
  ["nothing", new Uint8Array(), "image.unsupported"],
])("refuses %s", async (_, bytes, code) => {
  await expect(stored(bytes)).rejects.toMatchObject({ code });
});

test("history and logs hold references, and only the request holds bytes", async () => {
  const { run, chat, model } = await engineWith({
    files: { "shot.png": small },
    script: [calls(read("shot.png"))],
    settings: { logProviderEvents: true },
  });
  await run("Compare.", { attachments: [{ label: "pasted", image: small }] });
  const parts = model.requests[1].messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const urls = parts.filter(({ type }) => type === "image_url").map((part) => part.image_url.url);
  expect(urls).toEqual(Array(2).fill(`data:image/png;base64,${base64}`));
  expect(callResults(chat)[0].images).toEqual([
    { path: expect.stringMatching(/^@output\/\w+\.png$/), mimeType: "image/png" },
  ]);
  const logs = fs.readdirSync(chat.dir).filter((name) => name.endsWith(".jsonl"));
  expect(logs.length).toBeGreaterThan(1);
  for (const log of logs) expect(fs.readFileSync(path.join(chat.dir, log), "utf8")).not.toContain(base64);
  expect(chat.export("json")).not.toContain(base64);
});

test.each([
  ["anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", /sonnet/, `"media_type":"image/png","data":"${base64}"`],
  ["openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", /gpt-5/, `"image_url":"data:image/png;base64,${base64}"`],
  [
    "google",
    "GEMINI_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    /gemini.*flash/,
    `"inlineData":{"mimeType":"image/png","data":"${base64}"`,
  ],
])("%s gets an image in its own format", async (provider, key, baseUrl, name, expected) => {
  const bodies = [];
  const server = http.createServer(async (request, response) => {
    bodies.push(await readText(request));
    response.writeHead(400, { "content-type": "application/json" }).end('{"error":{"message":"Enough."}}');
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const { run, engine } = await engineWith({
    env: { [key]: "a-test-key", [baseUrl]: `http://127.0.0.1:${server.address().port}` },
  });
  const { ref } = (await engine.models.list()).models.find((one) => one.provider === provider && name.test(one.ref));
  await run("Look.", { model: ref, attachments: [{ label: "pasted", image: small }] });
  expect(bodies[0]).toContain(expected);
});

/** Adds the model "blind/scripted": the scripted one, declared to take only text. */
async function withTextOnlyModel(settings) {
  const source = {
    id: "blind",
    name: "Blind",
    list: async () => [],
    async open() {
      const client = await setup.engine.models.open("test/scripted");
      return { model: { ...client.model, input: ["text"] }, stream: client.stream };
    },
  };
  const setup = await engineWith({ sources: [source], settings: { model: "blind/scripted", ...settings } });
  await setup.run("Look.", { attachments: [{ label: "pasted", image: small }] });
  expect(JSON.stringify(setup.model.requests)).not.toContain(base64);
  return setup.model;
}

test("a text-only model gets a note", async () => {
  const model = await withTextOnlyModel({});
  expect(promptText(model.requests[0])).toMatch(/The image @output\/\w+\.png is not shown: this model takes only text/);
});

test("a text-only model gets the vision role's description", async () => {
  const model = await withTextOnlyModel({ roles: { vision: { model: "test/scripted" } } });
  expect(JSON.stringify(model.sideRequests)).toContain(base64);
  expect(promptText(model.requests[0])).toMatch(/Another model describes @output\/\w+\.png:\nA summary/);
});

test("a request sheds its oldest images before a provider would refuse it", async () => {
  const heavy = Buffer.concat([small, Buffer.alloc(990_000)]);
  const { run, model } = await engineWith();
  await run("Look.", { attachments: Array(13).fill({ label: "pasted", image: heavy }) });
  expect(promptText(model.requests[0]).match(/full of newer ones/g)).toHaveLength(6);
  expect(model.requests[0].size).toBeLessThan(10_000_000);
});

test("a damaged attachment is refused with nothing journaled", async () => {
  const { chat } = await engineWith();
  const message = { text: "Look.", attachments: [{ label: "pasted", image: small.slice(0, 50) }] };
  await expect(chat.send(message)).rejects.toThrow(/PNG image is damaged/);
  expect(chat.events).toEqual([]);
});

test("a damaged image, a song and a film are each put into words", async () => {
  const files = { "bad.png": small.slice(0, 50), "a.mp3": "ID3\0\0\0", "b.mp4": Buffer.alloc(21 * 2 ** 20) };
  const { run, chat } = await engineWith({ files, script: Object.keys(files).map((file) => calls(read(file))) });
  await run();
  expect(callResults(chat).map(({ text }) => text)).toEqual([
    expect.stringContaining("An image is left out: The PNG image is damaged"),
    expect.stringContaining("The audio file a.mp3 is left out"),
    expect.stringContaining("The video file b.mp4 is left out"),
  ]);
});
