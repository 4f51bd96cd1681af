export function Picture({ url, alt }: { url: string; alt: string }) {
  return /^data:image\/(png|jpeg|gif|webp|bmp);base64,/.test(url) ? (
    <img class="ja-picture" src={url} alt={alt} />
  ) : null;
}
