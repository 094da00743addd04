#include <algorithm>

#include "test/support/harness.hpp"
#include "tools/common/array_files.hpp"
#include "tools/common/buffers.hpp"

namespace {

using namespace sfjit::tools;
using namespace std::string_literals;

sf::Buffer npy(const std::string& type, const std::string& shape, const std::string& data,
               int version = 1, const char* order = "False") {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, order, shape);
  return decode_npy("\x93NUMPY"s + static_cast<char>(version) + '\0' +
                        static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0') +
                        header + data,
                    "x.npy");
}

sf::Buffer table(const std::string& text) { return decode_table(text, "x.csv"); }

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_files)

BOOST_AUTO_TEST_CASE(npy_of_every_version_type_and_order) {
  for (const int version : {1, 2, 3})
    CHECK_CODES(npy("'<i2'", "(2,)", "\1\0\xFE\xFF"s, version), 1, -2);
  CHECK_CODES(npy("'|i1'", "(1,)", "\x80"), -128);
  CHECK_CODES(npy("'|u1'", "()", "\x80"), 128);
  CHECK_CODES(npy("'>i4'", "(1,)", "\xFF\xFF\xFF\xFD"), -3);
  CHECK_CODES(npy("'>u8'", "(1,)", "\0\0\0\0\0\0\1\0"s), 256);
  CHECK_CODES(npy("'<f2'", "(2,)", "\0\xB8\0\x02"s), -16384, 1);
  CHECK_CODES(npy("'>f4'", "(1,)", "\x3E\x80\0\0"s), 8192);
  CHECK_CODES(npy("'<f8'", "(1,)", "\0\0\0\0\0\0\xE8\x3F"s), 24576);
  CHECK_CODES(npy("'|i1'", "(2, 3)", "\1\4\2\5\3\6", 1, "True"), 1, 2, 3, 4, 5, 6);
  BOOST_TEST((npy("'<f8'", "(0, 3)", "").shape() == sf::Shape{0, 3}));
}

BOOST_AUTO_TEST_CASE(npy_that_cannot_be_a_buffer) {
  CHECK_FAILS(npy("'<u2'", "(2,)", "\0\0\xFF\xFF"s),
              "SFOverflowError: x.npy: the code 65535 at index 1");
  CHECK_FAILS(npy("'<u8'", "(1,)", std::string(8, '\xFF')), "SFOverflowError");
  CHECK_FAILS(npy("'<f2'", "(1,)", "\0\x7E"s), "SFInvalidError");
  CHECK_FAILS(npy("'<i2'", "(2,)", "\0\0\0"s), "x.npy: the file is cut short");
  CHECK_FAILS(npy("'|O'", "(1,)", "12345678"), "an object array cannot be a buffer");
  CHECK_FAILS(npy("'<c8'", "(1,)", "12345678"), "a complex array cannot be a buffer");
  CHECK_FAILS(npy("[('a', '<i2')]", "(1,)", "12"), "a structured array");
  CHECK_FAILS(npy("'<i2'", "(-1,)", ""), "no valid 'shape'");
  CHECK_FAILS(npy("'<i2'", "(1,)", "12", 4), "version is 4");
  CHECK_FAILS(decode_npy("0.5, 0.25", "x.npy"), "this is no .npy file");
}

BOOST_AUTO_TEST_CASE(text_as_people_save_it) {
  for (const std::string& text :
       {"0.5,-0.25\n0.125,0\n"s, "0,5;-0,25\r\n0,125;0"s, "0.5\t-0.25\n0.125\t0\n"s,
        "0,5\t-0,25\n0,125\t0\n"s, "  0.5   -0.25\n\n .125 0\n"s,
        "\xEF\xBB\xBF\"a\",\"b\"\n\"0.5\",\"-0.25\"\n,\n\"0,125\",\"0\"\n"s,
        "Run 12; gain, left\n\nleft,right\n# note\n5e-1, −0.25 # why\n+0.125, 0\n"s,
        "0.5,-0.25,\n0.125,0,\n"s}) {
    BOOST_TEST_INFO_SCOPE(text);
    CHECK_CODES(table(text), 16384, -8192, 4096, 0);
    BOOST_TEST((table(text).shape() == sf::Shape{2, 2}));
  }
  CHECK_CODES(table("\xFF\xFE"
                    "0\0.\0"
                    "5\0"s),
              16384);
  CHECK_CODES(table("Channel 1\n0,5;\n"), 16384);
  CHECK_CODES(table("0.0000762939453125000000000000001"), 3);
  BOOST_TEST(table("# nothing\n").size() == 0);
}

BOOST_AUTO_TEST_CASE(text_that_would_be_misread) {
  CHECK_FAILS(table("0.5,,0.25\n"), "x.csv: row 1, column 2 is empty");
  CHECK_FAILS(table("a,b\n0.5,0.25\n0.5,\n"), "row 3, column 2 is empty");
  CHECK_FAILS(table("a,b\n0.5,\n0.25,\n"), "row 2, column 2 is empty");
  CHECK_FAILS(table("0.5,oops,0.25\n"), "row 1, column 2 is 'oops', which is no number");
  CHECK_FAILS(table("0.5\nabc\n0.25\n"), "row 2, column 1 is 'abc'");
  CHECK_FAILS(table("N/A\n0.25\n"), "row 1, column 1 is 'N/A'");
  CHECK_FAILS(table("0.5\n#N/A\n"), "row 2, column 1 is '#N/A'");
  CHECK_FAILS(table("0.5 0.25\n0.5\n"), "row 2, column 2 is missing");
  CHECK_FAILS(table("0,5\n-0,25\n"), "row 1 is ambiguous");
  CHECK_FAILS(table("0.5\n1.5\n"), "SFOverflowError: x.csv: the value 1.5 at index 1");
}

BOOST_AUTO_TEST_CASE(each_format_reads_back_what_it_wrote) {
  const sf::Buffer buffer = random_buffer({5000, 2}, 3);
  for (const sf::Buffer& again : {decode_npy(encode_npy(buffer), ""), table(encode_table(buffer)),
                                  decode_wav(encode_wav({buffer, 8000}, ""), "").samples}) {
    BOOST_TEST((again.codes() == buffer.codes() && again.shape() == buffer.shape()));
  }
  BOOST_TEST(table(encode_table(sf::Device().alloc({3, 2}))).size() == 6);
}

BOOST_AUTO_TEST_CASE(wav_samples_are_codes) {
  std::string bytes = encode_wav({test::codes({5, 6, 7}), 22050}, "");
  bytes.replace(bytes.size() - 4, 4, "\0\x80\0\x80"s);
  const test::Warnings warnings;
  const Sound sound = decode_wav(bytes, "x.wav");
  BOOST_TEST((sound.rate == 22050 && sound.samples.data()[2] == -32767));
  BOOST_TEST(warnings.messages == std::vector{"x.wav: 2 samples of -32768 clamped to -32767"s},
             boost::test_tools::per_element());
  CHECK_FAILS(decode_wav(bytes.substr(0, bytes.size() - 2), "x.wav"), "cut short");
  CHECK_FAILS(decode_wav("RIFF", "x.wav"), "this is no .wav file");
  bytes[34] = 8;
  CHECK_FAILS(decode_wav(bytes, "x.wav"), "not 16-bit PCM");
}

BOOST_AUTO_TEST_CASE(the_biquad_keeps_the_low_tone) {
  const sf::Buffer x = ArrayFiles().read("examples/audio/tones.wav"), out = test::zeros(x.size());
  sf::Module::from_file("examples/audio/biquad.sfk").kernel().launch({}, x, out, x.size());
  const test::Codes settled = out.slice(1000, out.size()).codes();
  // The 300 Hz tone has an amplitude of 12000, and the input as a whole nearly twice that.
  BOOST_TEST(std::abs(std::ranges::max(settled) - 12000) < 200);
}

BOOST_AUTO_TEST_SUITE_END()
