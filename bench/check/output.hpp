// Writes a report while it grows, so that a job that is killed still shows its last step.
#pragma once

#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"
#include "report.hpp"

namespace methane::tools::check {

inline void write_text(FILE* stream, const std::string& text) {
    if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
        throw_errno("print the report", "write");
    }
}

class Output {
public:
    Output(bool json, const std::string& json_file) : json_(json), text_(json ? stderr : stdout) {
        if (!json_file.empty()) {
            file_.reset(std::fopen(json_file.c_str(), "we"));
            if (!file_) {
                throw_errno("write " + json_file, "open");
            }
        }
    }

    void update(const Report& report) {
        print_steps(report);
        // A pipe gets only the final version.
        if (file_ && empty_file()) {
            write_text(file_.get(), report.data().print());
        }
    }

    void finish(const Report& report) {
        print_steps(report);
        write_text(text_, report.closing_text());
        if (file_) {
            empty_file();
            write_text(file_.get(), report.data().print());
        }
        if (json_) {
            write_text(stdout, report.data().print());
        }
    }

private:
    void print_steps(const Report& report) {
        const std::string text = report.steps_text();
        write_text(text_, text.substr(std::exchange(printed_, text.size())));
    }

    bool empty_file() {
        std::rewind(file_.get());
        return ftruncate(fileno(file_.get()), 0) == 0;
    }

    struct Close {
        void operator()(FILE* file) const { (void)std::fclose(file); }
    };

    bool json_;
    FILE* text_;
    std::unique_ptr<FILE, Close> file_;
    size_t printed_ = 0;
};

}  // namespace methane::tools::check
