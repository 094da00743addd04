#include <algorithm>

#include "files/array_files.hpp"
#include "files/buffers.hpp"
#include "test/support/harness.hpp"

namespace {

using namespace sfjit::files;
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
sf::Buffer ints(const std::string& text) {
  return decode_table(text, "x.csv", sf::ElementType::int64);
}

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
        "\xEF\xBB\xBF\"a\",\"b\"\n\"0.5\",\"-0.25\"\n\"0,125\",\"0\"\n,\n,\n"s,
        "\"left\n(V)\",\"right\n(V)\"\n0.5,-0.25\n0.125,0\n"s, "a,b\n-,-\n0.5,-0.25\n0.125,0\n"s,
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

BOOST_AUTO_TEST_CASE(no_row_is_dropped_silently) {
  CHECK_FAILS(table("x\n0.5\n\"\"\n0.25\n"), "row 3, column 1 is empty");
  CHECK_FAILS(table("a,b\n0.5,0.25\n,\n0.5,0.25\n"), "row 3, column 1 is empty");
  CHECK_FAILS(table("a,b\n,\n0.5,0.25\n"), "row 2, column 1 is empty");
  for (const std::string cell : {"#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "#NV"}) {
    CHECK_FAILS(table("0.5\n" + cell + "\n0.25\n"), "row 2, column 1 is '" + cell);
    CHECK_FAILS(table("0.5,0.5\n0.5," + cell + "\n"), "row 2, column 2 is '" + cell);
  }
  for (const std::string cell :
       {"(0.5)", "[0.5]", "<0.001", "< 0.001", "5%", "0.5 V", "#REF!", "０．５"})
    CHECK_FAILS(table(cell + "\n0.25\n"), "row 1, column 1 is '" + cell);
  const test::Warnings warnings;
  BOOST_TEST(table("0.5\n\n0.25\n\n\n").size() == 2);
  BOOST_TEST(warnings.messages ==
             std::vector{"x.csv: skipped 1 blank line among the values, first at row 2"s});
}

BOOST_AUTO_TEST_CASE(only_what_is_plainly_a_heading_is_dropped) {
  for (const std::string cell :
       {"about 0.5", "coefdata=0.125", "h[0] = 0.5", "taps: 0", "x0.5", "O.5", "int taps[] = {0"})
    CHECK_FAILS(table("level\n" + cell + "\n0.25\n"), "row 2, column 1 is '" + cell);
  for (const char* row : {"l2,50,70", "12,5O,70", "first,50,70", "taps=12,50,70"})
    CHECK_FAILS(ints(row + "\n13,51,71\n"s), "x.csv: row 1, column");
  for (const std::string title :
       {"ch1,ch2", "Channel 1,Channel 2", "Rate,48000", "Gain (0-1),Time (1/s)",
        "Exported 2024-03-05 12:30", "Gain 0.5\nleft,right", "f0,f1"})
    CHECK_CODES(table(title + "\n0.5,0.25\n"), 16384, 8192);
}

BOOST_AUTO_TEST_CASE(marked_thousands_are_no_columns) {
  for (const char* text : {"1,000\n2,500\n", "12,500\r\n-3,250\r\n", "n\n1,250\n", "999\n1,250\n",
                           "1.000\n2.000\n", "1 000\n2 500\n"})
    CHECK_FAILS(ints(text), "is ambiguous");
  const test::Warnings warnings;
  const sf::Buffer saved = test::ints({1, 250, 2, 500}).reshape({2, 2});
  for (const std::string& text : {encode_table(saved), "a,b\n1,250\n2,500\n"s})
    CHECK_INTS(ints(text), 1, 250, 2, 500);
  BOOST_TEST(warnings.messages.empty());
  // As earlier releases saved it.
  CHECK_INTS(ints("1,250\n2,500\n"), 1, 250, 2, 500);
  BOOST_TEST(warnings.messages.size() == 1);
}

BOOST_AUTO_TEST_CASE(one_column_by_its_heading) {
  const auto column = [](const std::string& text, const char* heading) {
    return decode_table(text, "x.csv", sf::ElementType::sf16, heading);
  };
  const std::string scope = "x-axis,1\nsecond,Volt\n-1.000E-03,+125.0E-03\n+0.0E+00,+250.0E-03\n";
  CHECK_FAILS(table(scope), "write x.csv:Volt");
  CHECK_CODES(column(scope, "1"), 4096, 8192);
  CHECK_CODES(column(scope, "volt"), 4096, 8192);
  CHECK_CODES(column("v,V\n0.5,0.125\n", "V"), 4096);
  for (const std::string& text :
       {scope, "Model,X9\nSource,Volt\nPoints,2\n\nTime,Volt\n5,0.125\n6,0.25\n"s,
        "X,Volt,Start,Step,\nSequence,V,-6e-3,1e-6,\n0,0.125,\n1,0.25,\n"s,
        "when;Volt;note\n12:00;0,125;ok\n12:01;0,25;\n"s, "t Volt\n1 0.125\n2 0.25\n"s}) {
    BOOST_TEST_INFO_SCOPE(text);
    CHECK_CODES(column(text, "Volt"), 4096, 8192);
  }
  CHECK_FAILS(column(scope, "Amp"), "x.csv has no heading 'Amp'");
  CHECK_FAILS(column("V,V\n0.5,0.5\n", "V"), "more than once");
  CHECK_FAILS(column("t,V\n1,O.5\n2,0.5\n", "V"), "row 2, column 2 is 'O.5'");
  CHECK_FAILS(column("t,V\n1,0,5\n2,0,25\n", "V"), "not clear which is under 'V'");
}

BOOST_AUTO_TEST_CASE(wide_ints_that_may_be_values_are_ambiguous) {
  CHECK_FAILS(decode_npy(encode_npy(test::ints({1, 0, 0, -1})), "x.npy"),
              "x.npy: the array is ambiguous");
  CHECK_CODES(decode_npy(encode_npy(test::ints({0, 0})), ""), 0, 0);
  CHECK_CODES(decode_npy(encode_npy(test::codes({1, 0})), ""), 1, 0);
  CHECK_INTS(decode_npy(encode_npy(test::ints({1, 0})), "", sf::ElementType::int32), 1, 0);
}

BOOST_AUTO_TEST_CASE(each_format_reads_back_what_it_wrote) {
  const sf::Buffer buffer = random_buffer({5000, 2}, 3);
  for (const sf::Buffer& again : {decode_npy(encode_npy(buffer), ""), table(encode_table(buffer)),
                                  decode_wav(encode_wav({buffer, 8000}, ""), "").buffer}) {
    BOOST_TEST((again.codes() == buffer.codes() && again.shape() == buffer.shape()));
  }
  BOOST_TEST(table(encode_table(sf::Device().alloc({3, 2}))).size() == 6);
}

BOOST_AUTO_TEST_CASE(a_tsv_file_is_written_with_tabs) {
  const test::Workspace workspace;
  write_array(workspace.folder / "OUT.TSV", {sf::Device().upload({0.5, 0.25, 0, 0}, {2, 2})});
  BOOST_TEST(workspace.read("OUT.TSV") == "0.5\t0.25\n0.0\t0.0\n");
}

BOOST_AUTO_TEST_CASE(npz_as_numpy_saves_it) {
  const test::Workspace workspace;
  const auto read = [&](const char* name) { return read_array(workspace.folder / name).buffer; };
  BOOST_REQUIRE(
      workspace
          .run("/usr/bin/python3 -c \"import numpy; numpy.savez('one', [0.5]); "
               "numpy.savez_compressed('two', w=[1, 2], b=[-0.25]); "
               "import zipfile; z = zipfile.ZipFile('again.npz', 'w'); "
               "[numpy.save(z.open('a.npy', 'w'), [v]) for v in (0.5, 0.25)]; z.close()\"")
          .status == 0);
  CHECK_CODES(read("one.npz"), 16384);
  CHECK_CODES(read("again.npz:a"), 8192);
  CHECK_CODES(read("again.npz"), 8192);
  CHECK_CODES(read("two.npz:w"), 1, 2);
  CHECK_CODES(read("two.npz:b"), -8192);
  CHECK_FAILS(read("two.npz"), "choose one of w, b");
  CHECK_FAILS(read("two.npz:x"), "has no array 'x', only w, b");

  std::string bytes = workspace.read("one.npz");
  CHECK_FAILS(decode_npz(bytes.substr(0, 200), "x.npz", ""), "x.npz: this is no .npz file");
  bytes.at(bytes.find("\xE0\x3F")) = 0;
  CHECK_FAILS(decode_npz(bytes, "x.npz", ""), "the archive is damaged");
}

BOOST_AUTO_TEST_CASE(the_biquad_keeps_the_low_tone) {
  const sf::Buffer x = read_array("examples/audio/tones.wav").buffer, out = test::zeros(x.size());
  sf::Module::from_file("examples/audio/biquad.sfk").kernel().launch({}, x, out, x.size());
  const test::Codes settled = out.slice(1000, out.size()).codes();
  // The 300 Hz tone has an amplitude of 12000, and the input as a whole nearly twice that.
  BOOST_TEST(std::abs(std::ranges::max(settled) - 12000) < 200);
}

BOOST_AUTO_TEST_CASE(ints_keep_their_type_and_value) {
  using sf::ElementType;
  const sf::Buffer extremes = test::ints({INT64_MIN, INT64_MAX});
  CHECK_CONTAINS(encode_npy(extremes), "'<i8'");
  CHECK_INTS(decode_npy(encode_npy(extremes), "", ElementType::int64), INT64_MIN, INT64_MAX);
  CHECK_INTS(decode_table(encode_table(extremes), "", ElementType::int64), INT64_MIN, INT64_MAX);
  CHECK_INTS(decode_table("-32768, 1e3, 7.0", "", ElementType::int16), -32768, 1000, 7);
  const sf::Buffer words = test::ints({INT32_MIN, 70000}, ElementType::int32);
  CHECK_INTS(decode_wav(encode_wav({words}, ""), "", ElementType::int32).buffer, INT32_MIN, 70000);
}

BOOST_AUTO_TEST_CASE(an_int_that_does_not_fit_is_refused_under_any_policy) {
  using sf::ElementType;
  const test::Lenient lenient;
  const std::string file = encode_npy(test::ints({0, 32768}));
  CHECK_FAILS(decode_npy(file, "x.npy", ElementType::int16), "x.npy: ");
  CHECK_FAILS(decode_npy(file, "x.npy", ElementType::int16), "index 1");
  CHECK_FAILS(decode_table("1\n2.5\n", "x.csv", ElementType::int32), "row 2");
  CHECK_FAILS(decode_table("9223372036854775808", "x.csv", ElementType::int64), "no int64");
  CHECK_FAILS(encode_wav({test::ints({1})}, "x.wav"), "no sound has samples of 64 bits");
}

BOOST_AUTO_TEST_SUITE_END()
