// .wav files, and the sample rates of what is saved.
#include "files/array_files.hpp"
#include "test/support/harness.hpp"

namespace {

using namespace sfjit::files;
using namespace std::string_literals;

constexpr int pcm = 1, ieee_float = 3, mu_law = 7;

std::string little_endian(std::int64_t number, int bytes) {
  return {reinterpret_cast<const char*>(&number), static_cast<std::size_t>(bytes)};
}

/// One channel. Each of the samples is a bit pattern.
std::string wav(int format, int bits, std::initializer_list<std::int64_t> samples,
                int padding = 0) {
  const int bytes = bits / 8 + padding;
  std::string data;
  for (const std::int64_t sample : samples) data += little_endian(sample, bytes);
  return "RIFF" + little_endian(36 + std::ssize(data), 4) + "WAVEfmt " + little_endian(16, 4) +
         little_endian(format, 2) + little_endian(1, 2) + little_endian(22050, 4) +
         little_endian(22050L * bytes, 4) + little_endian(bytes, 2) + little_endian(bits, 2) +
         "data" + little_endian(std::ssize(data), 4) + data;
}

struct Sound : test::Workspace {
  test::Warnings warnings;

  static sf::Buffer decode(const std::string& bytes) { return decode_wav(bytes, "x.wav").buffer; }
  std::string notes() {
    return fmt::to_string(fmt::join(std::exchange(warnings.messages, {}), "|"));
  }
  int rate_of(const std::string& name) const { return decode_wav(read(name), "").rate.value(); }

  Sound() {
    write("slow.wav", encode_wav({test::zeros(2), 8000}, ""));
    write("fast.wav", encode_wav({test::zeros(2), 44100}, ""));
    write("k.sfk", "@sf.jit\ndef mix(a, b, out): out[0] = a[0] + b[0]\n");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tools_sound, Sound)

BOOST_AUTO_TEST_CASE(samples_of_16_bits_are_codes) {
  const std::string bytes = wav(pcm, 16, {5, -32768, -32768});
  CHECK_CODES(decode(bytes), 5, -32767, -32767);
  notes();
  BOOST_TEST(decode_wav(bytes, "x.wav").rate.value() == 22050);
  BOOST_TEST(notes() == "x.wav: 2 samples of -32768 clamped to -32767");
}

BOOST_AUTO_TEST_CASE(other_samples_are_quantized_with_one_note) {
  CHECK_CODES(decode(wav(pcm, 8, {128, 192, 1, 255})), 0, 16384, -32512, 32512);
  CHECK_CODES(decode(wav(pcm, 32, {0x40000000, -0x10000})), 16384, -1);
  CHECK_CODES(decode(wav(ieee_float, 32, {0x3F000000, 0xBE800000})), 16384, -8192);
  CHECK_CODES(decode(wav(ieee_float, 64, {0x3FE0000000000000})), 16384);
  CHECK_CODES(decode(wav(pcm, 24, {0x400000, -0x200, 0x100, 0x7FFF00}, 1)), 16384, -2, 1, 32767);
  CHECK_CODES(decode(wav(pcm, 24, {0xFFFE00, 0x100, 0x200, 0x300, 0x400, 0x500}, 1)), -2, 1, 2, 3,
              4, 5);
  BOOST_TEST(notes() == "");
  const sf::Buffer rounded = decode(wav(pcm, 24, {0x400000, 0x180, 0x280, 1}));
  CHECK_CODES(rounded, 16384, 2, 2, 0);
  BOOST_TEST(notes() == "x.wav: 3 of its 4 samples lost bits, in rounding from 24-bit to sf16");
}

BOOST_AUTO_TEST_CASE(samples_that_do_not_fit_meet_the_policy) {
  const std::string loud = wav(ieee_float, 32, {0, 0x40000000});
  CHECK_FAILS(decode(loud), "SFOverflowError: x.wav: the value 2");
  CHECK_FAILS(decode(wav(ieee_float, 32, {0x7FC00000})), "SFInvalidError");
  const test::Lenient lenient;
  CHECK_CODES(decode(loud), 0, 32767);
}

BOOST_AUTO_TEST_CASE(a_recording_of_unknown_length_is_read_to_its_end) {
  for (const std::int64_t length : {0L, 0x7FFFFFFFL, 0xFFFFFFFFL}) {
    std::string bytes = wav(pcm, 16, {1, 2, 3});
    bytes.replace(4, 4, little_endian(length, 4)).replace(40, 4, little_endian(length, 4));
    CHECK_CODES(decode(bytes), 1, 2, 3);
  }
  BOOST_TEST(decode(wav(pcm, 16, {})).size() == 0);
}

BOOST_AUTO_TEST_CASE(what_is_no_whole_sound_is_refused) {
  CHECK_FAILS(decode(wav(pcm, 16, {1, 2, 3}).substr(0, 48)), "x.wav: the file is cut short");
  CHECK_FAILS(decode(wav(mu_law, 8, {1, 2})), "x.wav: the samples are compressed");
  CHECK_FAILS(decode("RIFF"), "this is no .wav file");
}

BOOST_AUTO_TEST_CASE(the_stated_length_must_agree_with_the_audio) {
  const std::string two = wav(pcm, 16, {1, 2});
  for (const std::string& more : {"\3\0"s, std::string(72, '\0'), "abcdefghijkl"s})
    CHECK_FAILS(decode(two + more), "x.wav: the header states 2 frames, but");
  for (const std::string& tail : {"LIST\4\0\0\0INFO"s, "TAG" + std::string(125, ' ')})
    CHECK_CODES(decode(two + tail), 1, 2);
  CHECK_CODES(decode(wav(pcm, 8, {192}) + "\0"s), 16384);
  CHECK_CODES(decode(wav(pcm, 16, {}) + "\1\0\2\0"s), 1, 2);

  const auto rf64 = [&](std::int64_t frames) {
    return "RF64\xFF\xFF\xFF\xFFWAVEds64" + little_endian(28, 4) +
           little_endian(72 + 2 * frames, 8) + little_endian(2 * frames, 8) +
           little_endian(frames, 8) + little_endian(0, 4) + two.substr(12, 28) +
           little_endian(-1, 4) + two.substr(44);
  };
  CHECK_CODES(decode(rf64(2)), 1, 2);
  CHECK_FAILS(decode(rf64(400)), "x.wav: the file is cut short");
  CHECK_FAILS(decode(rf64(1)), "the header states 1 frame, but");
}

BOOST_AUTO_TEST_CASE(samples_of_24_bits_at_the_high_end_of_four_bytes) {
  CHECK_CODES(decode(wav(pcm, 24, {0x35DA0000, 0x40000000, 0xC0000000}, 1)), 13786, 16384, -16384);
  CHECK_FAILS(decode(wav(pcm, 24, {0x35DA0001}, 1)), "24 bits in 4 bytes");
}

BOOST_AUTO_TEST_CASE(ints_keep_their_level) {
  write("k.sfk", "@sf.jit\ndef f(x, out, s): out[sf.arange(0, 2)] = x[sf.arange(0, 2)] << s\n");
  const std::string copy =
      "sfjit run k.sfk --grid 1 x=int32:x.wav out=int32:zeros:2 --save x=a.wav --save out=b.wav ";
  for (const std::string& bytes : {wav(pcm, 8, {192, 96}), wav(pcm, 16, {0x4000, -0x2000}),
                                   wav(pcm, 24, {0x400000, -0x200000})}) {
    write("x.wav", bytes);
    BOOST_TEST(run(copy + "s=0").status == 0);
    for (const char* saved : {"a.wav", "b.wav"}) CHECK_CODES(decode(read(saved)), 16384, -8192);
  }
  CHECK_CONTAINS(run(copy + "s=8").output, "have outgrown the 24 bits");
  CHECK_CODES(decode(read("b.wav")), 16384, -8192);
}

BOOST_AUTO_TEST_CASE(channels_come_last) {
  CHECK_FAILS(encode_wav({sf::Device().alloc({2, 1000})}, "x.wav"), "would be 1000 channels");
  BOOST_TEST((decode(encode_wav({sf::Device().alloc({1, 2})}, "")).shape() == sf::Shape{1, 2}));
}

BOOST_AUTO_TEST_CASE(a_sound_with_no_part_in_a_buffer_gives_it_no_rate) {
  write("k.sfk",
        "@sf.jit\ndef f(a, b, from_a, tone):\n from_a[0] = a[0]\n b[0] += 0\n tone[0] = 0.5\n");
  BOOST_TEST(run("sfjit run k.sfk --grid 1 a=slow.wav b=fast.wav from_a=zeros:1 tone=zeros:1 "
                 "--save from_a=a.wav --save tone=t.wav")
                 .status == 0);
  write("script", "slow = sf.read('slow.wav')\nsf.write('new.wav', sf.alloc(2))\n");
  run("sfjit-repl < script");
  BOOST_TEST(
      (rate_of("a.wav") == 8000 && rate_of("t.wav") == 48000 && rate_of("new.wav") == 48000));
}

BOOST_AUTO_TEST_CASE(a_saved_rate_does_not_depend_on_the_order_of_reading) {
  const std::string mix = "sfjit run k.sfk --grid 1 out=zeros:2 a=slow.wav ";
  BOOST_TEST(run(mix + "b=fast.wav --save a=a.wav --save b=b.wav --save out=o.npy").status == 0);
  BOOST_TEST((rate_of("a.wav") == 8000 && rate_of("b.wav") == 44100));
  BOOST_TEST(run(mix + "b=slow.wav --save out=o.wav").status == 0);
  BOOST_TEST(rate_of("o.wav") == 8000);

  const auto [status, output] = run(mix + "b=fast.wav --save out=o.wav");
  BOOST_TEST(status == 2);
  CHECK_CONTAINS(output, "different sample rates, 8000 and 44100 Hz; choose one with --rate");
  BOOST_TEST(run(mix + "b=fast.wav --save out=o.wav --save a=a.wav --rate out=16000").status == 0);
  BOOST_TEST((rate_of("o.wav") == 16000 && rate_of("a.wav") == 8000));
}

BOOST_AUTO_TEST_CASE(in_the_repl_a_rate_goes_with_its_buffer) {
  write("script", read("k.sfk") + R"(
slow, fast, out = sf.read("slow.wav"), sf.read("fast.wav"), sf.alloc(2)
sf.write("view.wav", slow[1:].copy())
mix[1](slow, slow, out)
sf.write("same.wav", out)
mix[1](slow, fast, out)
sf.write("refused.wav", out)
sf.write("given.wav", out, rate=11025)
out.set_rate(96000)
sf.write("set.wav", out)
)");
  CHECK_CONTAINS(run("sfjit-repl < script").output, "refused.wav: its inputs have different");
  BOOST_TEST((rate_of("view.wav") == 8000 && rate_of("same.wav") == 8000));
  BOOST_TEST((rate_of("given.wav") == 11025 && rate_of("set.wav") == 96000));
}

BOOST_AUTO_TEST_SUITE_END()
